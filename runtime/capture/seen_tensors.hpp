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
  // The offset of the tensor in that pack. If it is not known, it is `offset` from now on. No pack has the number 0.
  std::uint64_t find_or_add(std::uint64_t pack, Hash hash, std::uint64_t offset) {
    if (sets_.empty()) sets_.resize(kSets);
    Set& set = sets_[(hash.low + pack) % kSets];
    auto found = std::ranges::find_if(set, [&](const Seen& each) { return each.pack == pack && each.hash == hash; });
    if (found == set.end()) *--found = {hash, pack, offset};
    std::rotate(set.begin(), found, found + 1);
    return set.front().offset;
  }

 private:
  struct Seen {
    Hash hash;
    std::uint64_t pack = 0;
    std::uint64_t offset = 0;
  };
  using Set = std::array<Seen, 8>;             // most recently used first
  static constexpr std::size_t kSets = 16384;  // 131,072 tensors in 4 MiB

  std::vector<Set> sets_;
};

}  // namespace datadump::capture
