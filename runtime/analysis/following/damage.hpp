// Lines that are so wrong that they pair with nothing, or with another value. Nothing says whose they are, so their
// sheet passes for sound, and the first that is accused is one of its readers.
#pragma once

#include "runtime/analysis/following/ledger.hpp"

namespace datadump::analysis::following {

// The earliest sheet on the way to `accused` that has the same damage: a NaN, or as large a share of its lines missing.
// That is `accused` itself if none has.
Id source_of_damage(const Ledger& ledger, Id accused);

}  // namespace datadump::analysis::following
