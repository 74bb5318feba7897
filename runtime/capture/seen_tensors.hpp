// Remembers where tensors are in a pack, in a fixed amount of memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "runtime/support/hash.hpp"

namespace datadump::capture {

// A cache: a tensor that it has forgotten is only stored once more. It forgets what was used least recently, so
// weights, which come in every step, outlast activations.
class SeenTensors {
 public:
  // As a pack::Part has it. No tensor is at the offset 0.
  struct Place {
    std::uint64_t offset = 0;
    std::uint32_t pieces = 0;
  };

  explicit SeenTensors(std::size_t most) : count_(most / std::tuple_size_v<Set>) {}

  // Of the tensor in that pack, for the caller to fill in if it is not known. It is valid until the next call.
  Place& at(std::uint64_t pack, Hash hash) {
    if (sets_.empty()) sets_.resize(count_);
    Set& set = sets_[(hash.low + pack) % count_];
    auto found = std::ranges::find_if(set, [&](const Seen& each) { return each.pack == pack && each.hash == hash; });
    if (found == set.end()) *--found = {hash, pack};
    std::rotate(set.begin(), found, found + 1);
    return set.front().place;
  }

 private:
  struct Seen {
    Hash hash;
    std::uint64_t pack = 0;
    Place place = {};
  };
  using Set = std::array<Seen, 8>;  // most recently used first

  const std::size_t count_;
  std::vector<Set> sets_;
};

}  // namespace datadump::capture
