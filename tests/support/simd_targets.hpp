#pragma once

#include <hwy/targets.h>

#include "tests/support/catch.hpp"

namespace datadump::test {

// Runs `test` once with each instruction set that was compiled and that this CPU has.
template <class Test>
void on_every_simd_target(const Test& test) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    INFO(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace datadump::test
