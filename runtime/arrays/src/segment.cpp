#include "segment.hpp"

#include <random>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace hlogn::arrays::detail {
namespace {

/// Private memory if there is no file.
std::shared_ptr<std::byte> map_pages(int file, Index bytes) {
  const int kind = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
  void* const data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, kind, file, 0);
  if (data == MAP_FAILED) return nullptr;
  madvise(data, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(data), [bytes](std::byte* pages) { munmap(pages, bytes); }};
}

std::uint64_t inode_of(int file) {
  struct stat status{};
  return fstat(file, &status) == 0 ? status.st_ino : 0;
}

}  // namespace

Segment::Segment(Index bytes, bool shared, bool reserved) {
  using std::to_string;
  // Ranks in separate containers can meet in /dev/shm. But it may be small, and a page that it
  // cannot give later is a crash, so whatever is not reserved there goes in a nameless file.
  if (shared && reserved) {
    name_ = "/dev/shm/hlogn-" + to_string(getpid()) + "-" + to_string(std::random_device{}());
    file_ = open(name_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file_ < 0 || posix_fallocate(file_, 0, bytes) != 0) drop_file();
  }
  std::string path = name_;
  if (shared && file_ < 0) {
    file_ = memfd_create("hlogn-array", MFD_CLOEXEC);
    if (file_ < 0 || ftruncate(file_, bytes) != 0) return;
    path = "/proc/" + to_string(getpid()) + "/fd/" + to_string(file_);
  }
  address_ = {.inode = inode_of(file_), .bytes = bytes};
  path.copy(address_.path.data(), address_.path.size() - 1);
  data_ = map_pages(file_, bytes);
  // Pages are taken now, so that the next array finds them gone.
  constexpr Index kPageBytes = 4096;
  for (Index at = 0; data_ && reserved && at < bytes; at += kPageBytes) data_.get()[at] = {};
}

Segment::~Segment() { drop_file(); }

void Segment::drop_file() {
  if (file_ >= 0 && !name_.empty()) unlink(name_.c_str());
  if (file_ >= 0) close(file_);
  file_ = -1;
  name_.clear();
}

std::shared_ptr<std::byte> Segment::map(const Address& address) {
  const int file = open(address.path.data(), O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  // In another container, the same path may name another file.
  auto data = inode_of(file) == address.inode ? map_pages(file, address.bytes) : nullptr;
  close(file);
  return data;
}

}  // namespace hlogn::arrays::detail
