// The path of a nano file has no time, so a second run writes into the steps of the first. But such a model runs each
// task once in a step: where the first task of a step comes again, another run has begun.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/store/directories.hpp"

namespace datadump::store {

struct Restart {
  enum class Kind {
    none,
    by_pack,  // each pack is a recording of its own
    by_time,
    mixed,  // processes wrote at the same time, and nothing tells whose a file is
  };

  Kind kind = Kind::none;
  std::uint64_t time_us = 0;  // for `by_time`: between the older runs and the newest
};

// `steps` are those of one model, in order. For `by_time`, it sets their `from_us`.
Restart find_restart(std::span<Directory* const> steps);

}  // namespace datadump::store
