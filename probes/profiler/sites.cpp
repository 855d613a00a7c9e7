#include "sites.hpp"

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <mutex>
#include <unordered_map>

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

namespace hlogn::profiler {
namespace {

struct Module {
  std::string name;
  std::uintptr_t base = 0;
};

Module module_of(void* address) {
  Dl_info info{};
  link_map* map = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) == 0) return {"?"};
  const std::filesystem::path file = map->l_name[0] == '\0' ? program_file() : map->l_name;
  return {file.filename().string(), map->l_addr};
}

/// dladdr searches a module's symbols, so each address is asked about once.
bool is_between(void* address) {
  static std::mutex mutex;
  static auto& known = *new std::unordered_map<void*, bool>;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = known.try_emplace(address);
  if (is_new) {
    const std::string name = module_of(address).name;
    entry->second = name.starts_with("libmpi") || name.starts_with("libhlogn-profile");
  }
  return entry->second;
}

}  // namespace

void* site_of(void* address) {
  if (!is_between(address)) return address;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* found) {
        void* caller = std::bit_cast<void*>(_Unwind_GetIP(frame));
        if (is_between(caller)) return _URC_NO_REASON;
        *static_cast<void**>(found) = caller;
        return _URC_END_OF_STACK;
      },
      static_cast<void*>(&address));
  return address;
}

std::string place_of(void* site) {
  const auto [name, base] = module_of(site);
  char offset[24];
  std::snprintf(offset, sizeof offset, "+0x%zx", std::bit_cast<std::uintptr_t>(site) - base);
  return name + offset;
}

std::string function_of(void* site) {
  Dl_info info{};
  return dladdr(site, &info) == 0 || info.dli_sname == nullptr ? "" : plain_name(info.dli_sname);
}

std::string plain_name(const char* symbol) {
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  std::string name = plain ? plain.get() : symbol;
  constexpr std::string_view kUnnamed = "(anonymous namespace)::";
  for (auto at = name.find(kUnnamed); at != name.npos; at = name.find(kUnnamed)) {
    name.erase(at, kUnnamed.size());
  }
  return name.substr(0, name.find('('));
}

std::string program_file() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).string();
}

}  // namespace hlogn::profiler
