#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <string_view>

namespace datadump {

// Told how far a stage of a long job is. Any thread may call it, but only one at a time.
using Progress = std::function<void(std::string_view stage, std::uint64_t done, std::uint64_t total)>;

struct ParallelOptions {
  Progress progress = nullptr;
  std::string_view stage = {};
  std::size_t max_threads = std::numeric_limits<std::size_t>::max();
};

// Calls `work` with each of 0 to count - 1, on this thread and on as many more as there are idle cores. Calls may
// nest: the inner ones get the cores that the outer one leaves. An exception stops the rest and is rethrown.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work, const ParallelOptions& options = {});

// The same for two different jobs.
inline void in_parallel(const std::function<void()>& first, const std::function<void()>& second) {
  parallel_for(2, [&](std::size_t which) { which == 0 ? first() : second(); });
}

}  // namespace datadump
