// What the tests and their operator library share.
#pragma once

#include <cstdint>
#include <future>
#include <string>
#include <vector>

namespace datadump::test {

struct KernelProbe {
  std::vector<std::string> seen;  // a line from each block
  std::uint32_t failing_block = UINT32_MAX;
  std::promise<void> started;
  std::promise<void> may_return;
};

// The parameter of every test kernel.
struct KernelParameter {
  KernelProbe* probe;
  std::uint64_t value;
};

}  // namespace datadump::test
