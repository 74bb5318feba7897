// The 128-bit XXH3 hash, by which tensors are recognised and checked.
#pragma once

#include <cstdint>
#include <memory>

#include "runtime/support/bytes.hpp"

namespace datadump {

struct Hash {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  bool operator==(const Hash&) const = default;
};

Hash hash_128(Bytes bytes);

// For bytes that come in pieces. The result does not depend on where they are cut.
class Hasher {
 public:
  Hasher();
  Hasher(const Hasher&) = delete;
  Hasher& operator=(const Hasher&) = delete;
  ~Hasher();

  void add(Bytes bytes);
  [[nodiscard]] Hash result() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace datadump
