// The test program replaces operator new, to count this thread's allocations and to make them fail.
#pragma once

#include <cstddef>
#include <optional>

namespace datadump::test {

struct Allocations {
  std::size_t count = 0;
  std::size_t bytes = 0;
  std::optional<std::size_t> fail_at;  // the allocation with this number throws
};

Allocations& allocations();

template <class Work>
Allocations allocations_of(const Work& work, std::optional<std::size_t> fail_at = std::nullopt) {
  allocations() = {0, 0, fail_at};
  work();
  const Allocations made = allocations();
  allocations() = {};
  return made;
}

}  // namespace datadump::test
