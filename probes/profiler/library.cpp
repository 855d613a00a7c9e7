#include "library.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <string_view>

#include <dlfcn.h>
#include <link.h>

namespace hlogn::profiler {
namespace {

/// MPI_COMM_WORLD in MPICH's mpi.h, which Intel MPI, MVAPICH and Cray MPICH share.
constexpr Word kMpichWorld = 0x44000000;
/// MPI_MAX_LIBRARY_VERSION_STRING is 8192 there, and 256 in Open MPI.
constexpr std::size_t kVersionBytes = 16384;

/// An interpreter's module loads MPI out of sight of RTLD_NEXT.
void* in_private_library(const char* name) {
  std::vector<std::string> files;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* found) {
        if (std::strstr(info->dlpi_name, "/libmpi") != nullptr) {
          static_cast<std::vector<std::string>*>(found)->emplace_back(info->dlpi_name);
        }
        return 0;
      },
      &files);
  for (const std::string& file : files) {
    void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (void* symbol = library != nullptr ? dlsym(library, name) : nullptr) return symbol;
  }
  return nullptr;
}

template <class... Arguments>
int ask(void* function, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

}  // namespace

void* next_symbol(const char* name) {
  void* symbol = dlsym(RTLD_NEXT, name);
  if (symbol == nullptr) symbol = in_private_library(name);
  if (symbol != nullptr) return symbol;
  std::fprintf(stderr, "hlogn profile: the program calls %s, which no loaded library has\n", name);
  std::_Exit(127);
}

Library::Library() {
  std::array<char, kVersionBytes> text{};
  int length = 0;
  ask(next_symbol("PMPI_Get_library_version"), text.data(), &length);
  const std::string_view all(text.data());
  version_ = all.substr(0, all.find_first_of(",\n"));
  std::ranges::replace(version_, '\t', ' ');
  // The program may hold its own copy of this object, which then comes first.
  constexpr const char* kWorld = "ompi_mpi_comm_world";
  void* world = dlsym(RTLD_DEFAULT, kWorld);
  if (world == nullptr) world = in_private_library(kWorld);
  const auto names = [&](const char* family) { return all.find(family) != all.npos; };
  if (names("MPICH") || names("Intel(R) MPI")) {
    world_ = kMpichWorld;
  } else if (world != nullptr) {
    open_mpi_ = true;
    world_ = std::bit_cast<Word>(world);
  }
}

Word Library::handle_at(Word array, int index) const {
  return open_mpi_ ? pointer<Word>(array)[index] : pointer<std::uint32_t>(array)[index];
}

double Library::bytes(double count, Word type) const {
  static void* const type_size = next_symbol("PMPI_Type_size_x");
  // With nothing to send, the type need not be a valid one.
  if (count <= 0) return 0;
  std::int64_t size = 0;
  ask(type_size, type, &size);
  return count * static_cast<double>(size);
}

Communicator Library::describe(Word communicator) const {
  Communicator described;
  int between_groups = 0;
  int size = 0;
  ask(next_symbol("PMPI_Comm_test_inter"), communicator, &between_groups);
  if (between_groups != 0) return described;
  ask(next_symbol("PMPI_Comm_size"), communicator, &size);
  ask(next_symbol("PMPI_Comm_rank"), communicator, &described.rank);
  std::vector<int> own(size);
  std::iota(own.begin(), own.end(), 0);
  described.members = own;
  Word group = 0;
  Word world = 0;
  ask(next_symbol("PMPI_Comm_group"), communicator, &group);
  ask(next_symbol("PMPI_Comm_group"), world_, &world);
  ask(next_symbol("PMPI_Group_translate_ranks"), group, size, own.data(), world,
      described.members.data());
  for (Word* made : {&group, &world}) ask(next_symbol("PMPI_Group_free"), made);
  if (size > 1) described.stride = std::abs(described.members[1] - described.members[0]);
  if (std::ranges::min(described.members) < 0) described.members.clear();
  return described;
}

}  // namespace hlogn::profiler
