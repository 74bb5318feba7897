#pragma once

#include <cstdint>
#include <span>

#include "runtime/support/bytes.hpp"

namespace datadump::softdev {

// Bytes at an address that the process cannot dereference, as on a real device. The driver's copy call
// reaches them.
class DeviceMemory {
 public:
  // Throws std::bad_alloc.
  explicit DeviceMemory(Bytes content);
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory();

  [[nodiscard]] std::uint64_t address() const { return address_of(reservation_); }
  // As a kernel sees it.
  [[nodiscard]] std::span<std::byte> content() { return content_; }
  // While it is not, the driver's calls fail for it, as for memory that has been freed.
  void set_readable(bool readable);

  // False unless the range lies within one DeviceMemory. Safe to call from any thread.
  static bool read(std::uint64_t address, std::span<std::byte> into);

  // Whether the address is in the driver's range: that of some DeviceMemory, readable or not.
  static bool contains(std::uint64_t address);

 private:
  void* reservation_;
  Buffer content_;
};

}  // namespace datadump::softdev
