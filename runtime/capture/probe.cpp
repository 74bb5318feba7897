#include "runtime/capture/probe.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "runtime/support/bytes.hpp"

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

}  // namespace

bool process_can_read(std::uint64_t address, std::uint64_t size) {
  static const bool populate_is_honest = populate_can_refuse();
  if (populate_is_honest) {
    const std::uint64_t start = address - address % page_size();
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
