#include "tools/softdev/device_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <new>

namespace datadump::softdev {
namespace {

std::mutex mutex;
std::map<std::uint64_t, Bytes, std::greater<>> contents;  // by address, highest first

}  // namespace

DeviceMemory::DeviceMemory(Bytes content) : content_(content.begin(), content.end()) {
  reservation_ = ::mmap(nullptr, content_.size() + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reservation_ == MAP_FAILED) throw std::bad_alloc();
  set_readable(true);
}

DeviceMemory::~DeviceMemory() {
  set_readable(false);
  ::munmap(reservation_, content_.size() + 1);
}

void DeviceMemory::set_readable(bool readable) {
  const std::lock_guard lock(mutex);
  if (readable) {
    contents[address()] = content_;
  } else {
    contents.erase(address());
  }
}

bool DeviceMemory::read(std::uint64_t address, std::span<std::byte> into) {
  const std::lock_guard lock(mutex);
  const auto found = contents.lower_bound(address);
  if (found == contents.end()) return false;
  const auto& [start, content] = *found;
  if (address - start > content.size() || into.size() > content.size() - (address - start)) return false;
  std::ranges::copy(content.subspan(address - start, into.size()), into.begin());
  return true;
}

}  // namespace datadump::softdev
