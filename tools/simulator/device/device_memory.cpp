#include "tools/simulator/device/device_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <new>

namespace datadump::softdev {
namespace {

struct Allocation {
  Bytes content;
  bool is_readable;
};

std::mutex mutex;
std::map<std::uint64_t, Allocation, std::greater<>> allocations;  // by address, highest first

}  // namespace

DeviceMemory::DeviceMemory(Bytes content) : content_(content.begin(), content.end()) {
  reservation_ = ::mmap(nullptr, content_.size() + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reservation_ == MAP_FAILED) throw std::bad_alloc();
  set_readable(true);
}

DeviceMemory::~DeviceMemory() {
  const std::lock_guard lock(mutex);
  allocations.erase(address());
  ::munmap(reservation_, content_.size() + 1);
}

void DeviceMemory::set_readable(bool readable) {
  const std::lock_guard lock(mutex);
  allocations[address()] = {content_, readable};
}

bool DeviceMemory::read(std::uint64_t address, std::span<std::byte> into) {
  const std::lock_guard lock(mutex);
  const auto found = allocations.lower_bound(address);
  if (found == allocations.end() || !found->second.is_readable) return false;
  const std::uint64_t start = found->first;
  const Bytes content = found->second.content;
  if (address - start > content.size() || into.size() > content.size() - (address - start)) return false;
  std::ranges::copy(content.subspan(address - start, into.size()), into.begin());
  return true;
}

bool DeviceMemory::contains(std::uint64_t address) {
  const std::lock_guard lock(mutex);
  const auto found = allocations.lower_bound(address);
  return found != allocations.end() && address - found->first <= found->second.content.size();
}

}  // namespace datadump::softdev
