#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "runtime/kernel/replay/replay.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/sources.hpp"
#include "runtime/support/text.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/debug_output.hpp"

namespace datadump::cli {
namespace {

using analysis::Judgement;
using analysis::Verdict;

constexpr std::uint64_t kMaxReplayWorkspace = std::uint64_t{4} << 30;

std::string array_text(const Array& array) {
  return fmt::format("{} [{}]", store::type_label(array.data_type), fmt::join(array.shape, ", "));
}

void print_replay(const replay::Restored& task, const std::vector<Judgement>& judgements) {
  for (std::size_t i = 0; i < task.inputs.size(); ++i) {
    fmt::print("input {}: {}, restored\n", i, array_text(task.inputs[i]));
  }
  const auto number = [](const Number& value) {
    return std::visit([](auto held) { return fmt::to_string(held); }, value);
  };
  for (std::size_t i = 0; i < judgements.size(); ++i) {
    const Judgement& judgement = judgements[i];
    fmt::print("output {}: {}, {}{}{}\n", i, array_text(task.outputs[i].array), name(judgement.verdict),
               judgement.reason.empty() ? "" : ": ", printable(judgement.reason));
    if (judgement.verdict != Verdict::mismatch || judgement.worst.empty()) continue;
    const analysis::WorstElement& worst = judgement.worst.front();
    fmt::print("  worst at [{}]: {}, recorded {}\n", fmt::join(worst.coordinates, ", "), number(worst.actual),
               number(worst.golden));
  }
  if (judgements.empty()) fmt::print("nothing ran: --library gives the kernel\n");
}

void print_replay_as_json(const replay::Restored& task, const std::vector<Judgement>& judgements) {
  JsonWriter json(stdout);
  const auto describe = [&](const Array& array) {
    json.field("dtype", store::type_label(array.data_type)).field("shape", array.shape);
  };
  const auto write_output = [&](const Array& array, const Judgement& judgement) {
    describe(array);
    json.field("verdict", name(judgement.verdict)).field("reason", judgement.reason);
    json.field("mismatch_count", judgement.outliers).key("worst").array([&] {
      for (const analysis::WorstElement& each : judgement.worst) {
        json.object(
            [&] { json.field("at", each.coordinates).field("actual", each.actual).field("golden", each.golden); });
      }
    });
  };
  json.object([&] {
    json.field("task", task.name).field("ran", !judgements.empty()).key("inputs").array([&] {
      for (const Array& input : task.inputs) json.object([&] { describe(input); });
    });
    json.key("outputs").array([&] {
      for (std::size_t i = 0; i < judgements.size(); ++i) {
        json.object([&] { write_output(task.outputs[i].array, judgements[i]); });
      }
    });
  });
}

class ReplayCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.argument("DIR", path_, "A directory of .tdump files, or a dump");
    flags.option("--task", "SEQ-FUNC-OP", task_, "The task of a .tdump directory, as `datadump ls` names it");
    flags.option("--op", "NAME", op_, "The operator of a dump").excludes("--task");
    flags.option("--step", "N", step_, "Its step, if it ran in several").excludes("--task");
    flags.option("--device", "N", device_, "Its device, if it ran on several").excludes("--task");
    flags.option("--inputs", "N", input_count_, "How many inputs the task has; by default as many as were recorded");
    flags.option("--library", "FILE", library_, "The kernel's shared library. Without one, inputs are only checked");
    flags.option("--kernel", "NAME", kernel_, "The function to run; by default the operator's type");
    flags.option("--blocks", "N", blocks_, "By default 1");
    flags.option("--sub-blocks", "N", sub_blocks_, "The vector cores of each block; by default 1");
    flags.flag("--cube", on_cube_, "Run on cube cores").excludes("--sub-blocks");
    flags.option("--tiling", "FILE", tiling_, "A .npy whose bytes are the kernel's parameters");
    flags.option("--workspace", "BYTES", workspace_, "Scratch memory for the kernel");
    flags.option("--rtol", "X", criteria_.relative, "The relative tolerance, as in compare");
    flags.option("--atol", "X", criteria_.absolute, "The absolute tolerance, as in compare");
    flags.option("-o,--output", "DIR", output_, "Also write the inputs and the new outputs there, as .npy");
    debug_.declare(flags);
    flags.json(json_).footer(R"(Examples:
  datadump replay output/dump_tensor_812/device_0 --task 0-1-2 --library kernels.so --kernel add
  datadump replay dumps --op layer_3/softmax --step 0 --library kernels.so)");
  }

  int run() override {
    const SourceScope sources;
    if (const Outcome checked = check_flags(); !checked) return fail(checked);
    auto task = restore();
    if (!task) return fail(task.error());
    const auto judgements = library_.empty() ? std::vector<Judgement>() : run_kernel(*task);
    const bool drained = debug_.finish();
    if (!judgements) return fail(judgements.error());
    json_ ? print_replay_as_json(*task, *judgements) : print_replay(*task, *judgements);
    if (const Outcome saved = output_.empty() ? Outcome() : replay::save_arrays(*task, output_); !saved)
      return fail(saved);

    const auto count = [&](Verdict verdict) { return std::ranges::count(*judgements, verdict, &Judgement::verdict); };
    if (count(Verdict::error) > 0) return fail("an output could not be compared");
    return !drained ? kExitNotDone : count(Verdict::mismatch) > 0 ? kExitFinding : kExitFine;
  }

 private:
  Outcome check_flags() const {
    if (task_.empty() && op_.empty()) return refuse("--task or --op must say what to replay");
    if (library_.empty() && !kernel_.empty()) return refuse("--kernel needs --library");
    if (!library_.empty() && kernel_.empty() && op_.empty()) return refuse("--library needs --kernel");
    for (const std::uint64_t count : {blocks_.value_or(1), sub_blocks_.value_or(1)}) {
      if (count == 0 || count > UINT16_MAX) return refuse("--blocks and --sub-blocks must be 1 to 65535");
    }
    for (const double tolerance : {criteria_.relative.value_or(0), criteria_.absolute.value_or(0)}) {
      if (!std::isfinite(tolerance) || tolerance < 0) return refuse("--rtol and --atol must be finite, and 0 or more");
    }
    return workspace_ > kMaxReplayWorkspace ? refuse("--workspace may be 4 GiB at most") : Outcome();
  }

  Result<replay::Restored> restore() const {
    const replay::Wanted wanted{.input_count = input_count_, .outputs = !library_.empty()};
    if (op_.empty()) {
      const auto key = tdump::TaskKey::parse(task_);
      return key ? replay::restore_task(path_, *key, wanted) : key.error();
    }
    store::Filter filter{.op_names = {op_}};
    if (step_) filter.steps.push_back({*step_, *step_});
    if (device_) filter.devices.push_back({*device_, *device_});
    auto task = replay::restore_operator(path_, filter, wanted);
    return task ? std::move(task) : task.error().in("operator " + op_);
  }

  Result<std::vector<Judgement>> run_kernel(replay::Restored& task) {
    const auto tiling = tiling_.empty() ? Array() : read_npy(tiling_);
    if (!tiling) return tiling.error().in(tiling_);
    const auto library = kernel::Library::open(library_);
    const auto function = library ? library->find(kernel_.empty() ? task.type : kernel_) : library.error();
    if (!function) return function.error();
    if (Outcome started = debug_.start(library_, json_); !started) return started;

    Buffer workspace(workspace_.value_or(0));
    const kernel::Launch launch{.block_count = static_cast<std::uint32_t>(blocks_.value_or(1)),
                                .workspace = workspace.data(),
                                .workspace_size = workspace.size(),
                                .tiling_data = tiling->data.data(),
                                .tiling_size = tiling->data.size(),
                                .core_type = on_cube_ ? kernel::CoreType::cube : kernel::CoreType::vector,
                                .sub_block_count = static_cast<std::uint32_t>(sub_blocks_.value_or(1))};
    return replay::run_and_judge(task, **function, launch, debug_.cores(), criteria_);
  }

  std::string path_, task_, op_, library_, kernel_, tiling_, output_;
  std::optional<std::uint64_t> step_, device_, input_count_, blocks_, sub_blocks_, workspace_;
  analysis::Criteria criteria_;
  DebugOutput debug_;
  bool on_cube_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_replay_command() { return std::make_unique<ReplayCommand>(); }

}  // namespace datadump::cli
