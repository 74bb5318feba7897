// Reading a long pack of statistics, whose operators declare their producers as a capture of PyTorch does.
#include <algorithm>
#include <limits>

#include "runtime/executor/subscriber.hpp"
#include "tests/bench/harness.hpp"
#include "tests/bench/process.hpp"

namespace datadump::bench {
namespace {

constexpr std::uint32_t kOperatorsInStep = 300;
constexpr std::uint32_t kOperatorsInLayer = 50;  // one of them masks, and the next absorbs that
constexpr std::uint64_t kFewSteps = 10;

std::filesystem::path record_steps(std::uint64_t steps) {
  std::filesystem::path directory = scratch() / fmt::format("steps{}", steps);
  executor::Subscriber subscriber({.is_static = true}, {.settings = {{.store = capture::Store::pack}}});
  subscriber.configure({.kind = executor::Kind::data,
                        .path = directory,
                        .mode = info::DumpMode::all,
                        .content = capture::Content::statistics,
                        .entries = {{}}});
  const std::array<float, 2> plain{1, 2};
  const std::array<float, 2> masked{-std::numeric_limits<float>::infinity(), 2};
  const auto output_of = [&](std::uint32_t op) {
    const auto& values = op % kOperatorsInLayer == 1 ? masked : plain;
    return executor::Tensor{DataType::float32, {2}, address_of(values.data()), executor::Location::host};
  };
  std::vector<executor::OperatorId> ids;
  ids.reserve(kOperatorsInStep);
  for (std::uint32_t op = 0; op < kOperatorsInStep; ++op)
    ids.push_back(
        subscriber.declare({.name = fmt::format("layers.{}.add.{}", op / kOperatorsInLayer, op), .type = "add"}));
  for (std::uint64_t step = 0; step < steps; ++step) {
    subscriber.begin_step();
    for (std::uint32_t op = 0; op < kOperatorsInStep; ++op) {
      const std::array inputs{output_of(op - 1), output_of(0)};
      const std::array outputs{output_of(op)};
      Call call{.source = "model.py:12: x = x + self.bias"};
      if (op > 0) call.producers = {{.task = op - 1}};
      const executor::Launch launch{.inputs = inputs, .outputs = outputs, .call = &call};
      subscriber.begin_op(ids[op], launch);
      subscriber.end_op(ids[op], launch);
    }
  }
  if (subscriber.finish().files != steps * kOperatorsInStep) throw std::runtime_error("the pack is not whole");
  return directory;
}

void add_long_read_row(std::string_view work, const std::vector<std::string>& arguments, std::uint64_t steps) {
  add({.work = fmt::format("{} a pack of {} steps", work, steps),
       .baseline = fmt::format("the same for {} steps", kFewSteps),
       .target = std::nullopt,
       .pairs = 1,
       .set_up = [=](const auto& measure) {
         const auto command_for = [&](std::uint64_t count) {
           std::vector<std::string> command{DATADUMP_CLI};
           std::ranges::copy(arguments, std::back_inserter(command));
           command.push_back(record_steps(count));
           return command;
         };
         const std::vector<std::string> few = command_for(kFewSteps);
         const std::vector<std::string> many = command_for(steps);
         Amount memory = peak_memory(2 * run_process(few));
         measure({.subject = [&] { memory.value = run_process(many); },
                  .baseline = [&] { run_process(few); },
                  .amount = &memory});
         empty_scratch();
       }});
}

}  // namespace

void add_long_read_rows() {
  for (const std::uint64_t steps : {1000, 10'000}) {
    add_long_read_row("Scan", {"scan"}, steps);
    add_long_read_row("List the statistics of one step in", {"stats", "--step", "5"}, steps);
  }
}

}  // namespace datadump::bench
