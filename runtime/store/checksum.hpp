#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "runtime/support/hash.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::store {

// What some bytes of a file must hash to.
class Checksum {
 public:
  Checksum(std::shared_ptr<const std::string> file, std::uint64_t offset, std::uint64_t size, Hash hash)
      : file_(std::move(file)), offset_(offset), size_(size), hash_(hash) {}

  // Reads them, unless an earlier call found them sound. Any thread may call it. A failure names the file.
  Outcome verify() const;

 private:
  std::shared_ptr<const std::string> file_;
  std::uint64_t offset_;
  std::uint64_t size_;
  Hash hash_;
  mutable std::atomic<bool> is_verified_ = false;
};

}  // namespace datadump::store
