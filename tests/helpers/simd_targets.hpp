#pragma once

#include <cstdlib>
#include <set>
#include <string>

#include <hwy/targets.h>

#include "tests/helpers/catch.hpp"

namespace datadump::test {

// Runs `test` once with each instruction set that was compiled and that this CPU has.
// If DATADUMP_EXPECT_SIMD names one, it must be among them.
template <class Test>
void on_every_simd_target(const Test& test) {
  std::set<std::string> tested;
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    INFO(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    test();
    tested.insert(hwy::TargetName(target));
  }
  hwy::SetSupportedTargetsForTest(0);
  if (const char* expected = std::getenv("DATADUMP_EXPECT_SIMD")) CHECK(tested.contains(expected));
}

}  // namespace datadump::test
