// Kernels for the tests of `datadump run` and `datadump replay`.
#include <csignal>
#include <numeric>

#include "runtime/kernel/ring/producer/debug.hpp"

namespace debug = datadump::debug;

// One record of each kind.
DATADUMP_KERNEL(tour) {
  debug::Core core(launch);
  core.printf("%-6s|%5.2f|%#x\n", "pi", 3.14159, 255U);
  core.tensor(1, launch->inputs[0]);
  const std::array<double, 4> wide{0.5, 1, 2, 3};
  core.shape({2, 2});
  core.tensor(2, {wide.data(), wide.size()}, debug::Position::reg);
  core.timestamp(0x10000);
  debug::VectorFunction(core).printf("staged %d\n", -1);
  debug::Thread(launch, 4, 1).warp_printf(2, "lane %u\n", [](unsigned lane) { return std::tuple(lane); });
  return 0;
}

DATADUMP_KERNEL(who) {
  debug::Core(launch).printf("here\n");
  return 0;
}

// Far more than a ring holds, so it ends only if the host drains while it runs.
DATADUMP_KERNEL(flood) {
  const debug::Core core(launch);
  for (int i = 0; i < 5000; ++i) core.printf("%d\n", i);
  return 0;
}

// Fails where its first input's size says.
DATADUMP_KERNEL(insist) {
  const debug::Core core(launch);
  debug::VectorFunction function(core);
  const std::uint64_t size = launch->inputs[0].size;
  DATADUMP_ASSERT(core, size != 1, "size=%u\n", size);
  DATADUMP_ASSERT(function, size != 2);
  DATADUMP_ASSERT(debug::Thread(launch, 0), size != 3);
  return 0;
}

DATADUMP_KERNEL(crash) {
  const debug::Core core(launch);
  core.printf("last words\n");
  core.flush();
  return std::raise(SIGKILL);
}

// Adds the float32 inputs, and the tiling data if there is any, to what the output holds.
DATADUMP_KERNEL(accumulate) {
  auto* sum = static_cast<float*>(launch->outputs[0].data);
  for (std::size_t i = launch->block_index; i < launch->outputs[0].size / sizeof(float); i += launch->block_count) {
    const float bias = launch->tiling_size > 0 ? *static_cast<const float*>(launch->tiling_data) : 0;
    sum[i] +=
        std::accumulate(launch->inputs, launch->inputs + launch->input_count, bias,
                        [&](float so_far, auto& input) { return so_far + static_cast<const float*>(input.data)[i]; });
  }
  return 0;
}
