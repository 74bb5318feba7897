#include "runtime/capture/probe.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "runtime/support/bytes.hpp"
#include "runtime/support/descriptor.hpp"

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22  // Linux 5.14
#endif

namespace datadump::capture {
namespace {

std::uint64_t page_size() {
  static const auto size = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  return size;
}

// qemu accepts any advice without acting on it, so a yes counts only where a no has been seen.
bool populate_can_refuse() {
  void* page = ::mmap(nullptr, page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return false;
  const bool refused = ::madvise(page, page_size(), MADV_POPULATE_READ) != 0;
  ::munmap(page, page_size());
  return refused;
}

// The start of Linux's struct procmap_query, from 6.11 on. The kernel takes the rest for zeros.
struct MappingQuery {
  std::uint64_t size = sizeof(MappingQuery), flags = 0, address = 0;
  std::uint64_t start = 0, end = 0, access = 0, page_size = 0, offset = 0, inode = 0;
};
constexpr unsigned long kQueryMapping = _IOC(_IOC_READ | _IOC_WRITE, 'f', 17, 104);

// A faster yes for a large range. What may be read is a matter of each mapping, so one page of it tells, if the others
// are in memory: that leaves out guard pages, and pages whose fault might fail. A file may shrink, so it does not
// count.
bool is_resident_and_readable(std::uint64_t start, std::uint64_t end) {
  const Descriptor maps(::open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
  for (MappingQuery found; start < end; found = {}) {
    found.address = start;
    if (::ioctl(maps.get(), kQueryMapping, &found) != 0 || found.inode != 0) return false;
    if (::madvise(pointer_to<void>(start), 1, MADV_POPULATE_READ) != 0) return false;
    std::array<unsigned char, 4096> is_resident{};
    const std::uint64_t size = std::min({found.end - start, end - start, is_resident.size() * page_size()});
    if (::mincore(pointer_to<void>(start), size, is_resident.data()) != 0) return false;
    const auto pages = std::span(is_resident).first((size + page_size() - 1) / page_size());
    if (std::ranges::count(pages, 0) > 0) return false;
    start += size;
  }
  return true;
}

}  // namespace

bool process_can_read(std::uint64_t address, std::uint64_t size) {
  constexpr std::uint64_t kLarge = std::uint64_t{1} << 20;
  static const bool populate_is_honest = populate_can_refuse();
  if (populate_is_honest) {
    const std::uint64_t start = address - address % page_size();
    if (size >= kLarge && is_resident_and_readable(start, address + size)) return true;
    if (::madvise(pointer_to<void>(start), address + size - start, MADV_POPULATE_READ) == 0) return true;
    if (errno == ENOMEM) return false;  // not mapped
    // Any other refusal may mean an older kernel, or a device's mapping that can be read all the same.
  }
  return process_can_read_each_page(address, size);
}

// Writes one byte of each page into a pipe: the kernel does the reading, and reports a fault as an error.
bool process_can_read_each_page(std::uint64_t address, std::uint64_t size) {
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC | O_NONBLOCK) != 0) return false;

  constexpr std::size_t kBatch = 256;
  const std::uint64_t last_page = (address + size - 1) / page_size();
  bool readable = true;
  for (std::uint64_t page = address / page_size(); readable && page <= last_page;) {
    std::array<iovec, kBatch> samples{};
    int count = 0;
    for (; count < static_cast<int>(kBatch) && page <= last_page; ++page) {
      samples[count++] = {pointer_to<void>(std::max(address, page * page_size())), 1};
    }
    std::array<char, kBatch> drain{};
    readable = ::writev(pipe[1], samples.data(), count) == count && ::read(pipe[0], drain.data(), kBatch) == count;
  }
  ::close(pipe[0]);
  ::close(pipe[1]);
  return readable;
}

}  // namespace datadump::capture
