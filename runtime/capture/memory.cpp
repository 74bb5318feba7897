#include "runtime/capture/memory.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "runtime/capture/probe.hpp"

namespace datadump::capture {
namespace {

constexpr std::uint64_t kPieceSize = std::uint64_t{1} << 20;

Outcome unreadable(std::uint64_t address, std::uint64_t size) {
  return failure(Status::datadump_address_invalid, "cannot read {} bytes at {:#x}", size, address);
}

}  // namespace

const Memory& memory_at(Location location, const Memory& device) {
  // Never destroyed: the plugin's worker may still be dumping while the process exits.
  static const Memory& host = *new ProcessMemory;
  return location == Location::host ? host : device;
}

Outcome check_range(std::uint64_t address, std::uint64_t size) {
  const bool possible = size == 0 || (address != 0 && size <= std::numeric_limits<std::uint64_t>::max() - address);
  return possible ? Outcome() : unreadable(address, size);
}

Outcome Memory::read(std::uint64_t address, std::span<std::byte> into) const {
  if (Outcome range = check_range(address, into.size()); !range || into.empty()) return range;
  if (includes_process() && process_can_read(address, into.size())) {
    std::memcpy(into.data(), pointer_to<const void>(address), into.size());
    return {};
  }
  return copy(address, into) ? Outcome() : unreadable(address, into.size());
}

Result<std::uint64_t> Memory::read_u64(std::uint64_t address) const {
  std::uint64_t value = 0;
  if (Outcome filled = read(address, std::as_writable_bytes(std::span(&value, 1))); !filled) return filled;
  return value;
}

Outcome Memory::read_pieces(std::uint64_t address, std::uint64_t size,
                            const std::function<Outcome(Bytes)>& consume) const {
  if (Outcome range = check_range(address, size); !range || size == 0) return range;
  if (includes_process() && process_can_read(address, size)) {
    return consume({pointer_to<const std::byte>(address), size});
  }
  Buffer staging(std::min(size, kPieceSize));
  for (std::uint64_t done = 0; done < size; done += staging.size()) {
    staging.resize(std::min(size - done, kPieceSize));
    if (!copy(address + done, staging)) return unreadable(address, size);
    if (Outcome consumed = consume(staging); !consumed) return consumed;
  }
  return {};
}

}  // namespace datadump::capture
