#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "runtime/support/bytes.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::capture {

// The address space that dump infos refer to. No address is trusted. Safe to use from several threads.
class Memory {
 public:
  virtual ~Memory() = default;

  // Whether an address that this process can dereference means the same bytes here.
  // If so they are used in place, and copy() serves only what the process cannot read.
  [[nodiscard]] virtual bool includes_process() const = 0;

  // False if any of the range is unreadable.
  [[nodiscard]] virtual bool copy(std::uint64_t address, std::span<std::byte> into) const = 0;

  // These fail with datadump_address_invalid.
  Outcome read(std::uint64_t address, std::span<std::byte> into) const;
  Result<std::uint64_t> read_u64(std::uint64_t address) const;

  // Passes the range to `consume`: whole and in place if it can, else in copied pieces whose size is a
  // power of two, but for the last. Stops at the first failure.
  Outcome read_pieces(std::uint64_t address, std::uint64_t size, const std::function<Outcome(Bytes)>& consume) const;
};

// This process's own memory, and through `copy_from_device`, if there is one, what lies outside it.
class ProcessMemory final : public Memory {
 public:
  using Copy = std::function<bool(std::uint64_t address, std::span<std::byte> into)>;

  explicit ProcessMemory(Copy copy_from_device = nullptr) : copy_from_device_(std::move(copy_from_device)) {}

  [[nodiscard]] bool includes_process() const override { return true; }
  [[nodiscard]] bool copy(std::uint64_t address, std::span<std::byte> into) const override {
    return copy_from_device_ && copy_from_device_(address, into);
  }

 private:
  Copy copy_from_device_;
};

// Whose address it is.
enum class Location {
  device,  // read through the environment's Memory
  host,    // this process's, whatever the device has at the same number
};

// What reads the addresses of `location`.
const Memory& memory_at(Location location, const Memory& device);

// Fails with datadump_address_invalid for a range that starts at null or wraps around. An empty one is fine.
Outcome check_range(std::uint64_t address, std::uint64_t size);

}  // namespace datadump::capture
