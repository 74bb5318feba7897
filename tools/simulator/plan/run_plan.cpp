#include "tools/simulator/plan/run_plan.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <tuple>

#include "runtime/format/file_name.hpp"
#include "runtime/format/mark.hpp"
#include "runtime/format/pack_reader.hpp"
#include "runtime/format/stop_note.hpp"
#include "runtime/support/tree_walk.hpp"
#include "tools/simulator/plan/task_arguments.hpp"

namespace datadump::plan {
namespace {

template <class Descriptor>
std::vector<Descriptor> descriptors(const Plan& plan, const std::vector<std::size_t>& indexes) {
  std::vector<Descriptor> list;
  for (const std::size_t index : indexes) {
    const auto& [array, format, data_by_step] = plan.tensors[index];
    Descriptor& descriptor = list.emplace_back();
    descriptor.data_type = array.data_type;
    descriptor.format.primary = format;
    descriptor.address_type = info::AddressType::raw;
    descriptor.region = {.address = address_of(array.data.data()), .size = array.data.size()};
    descriptor.shape = descriptor.original_shape = array.shape;
    if constexpr (std::is_same_v<Descriptor, info::Output>) {
      descriptor.original_index = -1;
      descriptor.original_data_type = array.data_type;
      descriptor.original_format = descriptor.format;
    }
  }
  return list;
}

info::DumpInfo dump_info(const Plan& plan, const std::string& dump_path, const std::uint64_t& step) {
  std::vector<info::Op> ops;
  ops.reserve(plan.tasks.size());
  for (const Task& task : plan.tasks) {
    ops.push_back({.task_id = static_cast<std::uint32_t>(ops.size()),
                   .stream_id = task.stream,
                   .logic_stream_id = task.stream,
                   .block_dim = task.blocks,
                   .name = task.name,
                   .type = task.type,
                   .inputs = descriptors<info::Input>(plan, task.inputs),
                   .outputs = descriptors<info::Output>(plan, task.outputs)});
  }
  return {.model_name = plan.model_name,
          .ops = std::move(ops),
          .model = {.action = info::Action::load,
                    .model_id = plan.model_id,
                    .step_id_address = address_of(&step),
                    .dump_mode = plan.mode,
                    .dump_data = plan.data},
          .dump_path = dump_path};
}

Outcome apply(softdev::Runtime& runtime, const info::DumpInfo& message) {
  const auto blob = encode(message);
  if (!blob) return {Status::invalid_param, blob.error().message()};
  const RuntimeError error = runtime.load_dump_info(*blob);
  if (error == RuntimeError::none) return {};
  return failure(to_status(error), "{}: runtime error {:#010x} ({})",
                 message.model.action == info::Action::load ? "the dump info was not taken" : "the unload failed",
                 static_cast<std::uint32_t>(error), name(error));
}

class StepRunner {
 public:
  StepRunner(Plan& plan, softdev::Runtime& runtime) : plan_(plan), runtime_(runtime) {
    arguments_.reserve(plan.tasks.size());
    for (Task& task : plan.tasks) arguments_.emplace_back(plan, task);
  }

  // Every stream is idle when it returns, even after a failure.
  Outcome run(std::uint64_t step) {
    plan_.load_step(step);
    for (std::size_t id = 0; id < plan_.tasks.size() && outcome_; ++id) launch(id);
    while (!in_use_.empty()) wait_for(in_use_.begin()->first);
    return outcome_;
  }

 private:
  // The tensors of the tasks that a stream has been given since it was last idle.
  struct Use {
    std::set<std::size_t> read;
    std::set<std::size_t> written;
  };

  void launch(std::size_t id) {
    const Task& task = plan_.tasks[id];
    std::vector<std::size_t> reads = task.inputs;
    if (task.tiling) reads.push_back(*task.tiling);
    const auto any_in = [](const std::vector<std::size_t>& tensors, const std::set<std::size_t>& used) {
      return std::ranges::any_of(tensors, [&](std::size_t tensor) { return used.contains(tensor); });
    };
    for (auto other = in_use_.begin(); other != in_use_.end();) {
      const auto& [stream, use] = *other++;
      const bool conflicts =
          any_in(reads, use.written) || any_in(task.outputs, use.written) || any_in(task.outputs, use.read);
      if (stream != task.stream && conflicts) wait_for(stream);
    }
    if (!outcome_) return;
    in_use_[task.stream].read.insert(reads.begin(), reads.end());
    in_use_[task.stream].written.insert(task.outputs.begin(), task.outputs.end());
    outcome_ =
        runtime_.launch({task.stream, static_cast<std::uint16_t>(id)}, task.kernel, arguments_[id].launch, task.dump);
  }

  void wait_for(std::uint16_t stream) {
    const auto failed = runtime_.synchronize(stream).failure;
    in_use_.erase(stream);
    if (!failed || !outcome_) return;
    outcome_ = explain(*failed).in(fmt::format("tasks[{}] ({})", failed->task_id, plan_.tasks[failed->task_id].name));
  }

  static Outcome explain(const softdev::TaskFailure& failed) {
    using Cause = softdev::TaskFailure::Cause;
    if (failed.cause == Cause::kernel)
      return failure(Status::kernel_failed, "its kernel {}", kernel::explain_result(failed.result));
    if (failed.cause == Cause::no_worker) return {Status::runtime_error, "the plugin's worker has ended"};
    const auto status = static_cast<Status>(failed.result);
    return failure(status, "its dump failed with {}", name(status));
  }

  Plan& plan_;
  softdev::Runtime& runtime_;
  std::vector<Arguments> arguments_;
  std::map<std::uint16_t, Use> in_use_;
  Outcome outcome_;
};

struct Found {
  std::uint64_t dumps = 0;
  std::uint64_t stop_notes = 0;
};

bool is_no_dump(std::string_view name) { return is_partial_file_name(name) || is_mark(name); }

// In files and in packs.
Found count_dumps(const std::filesystem::path& directory) {
  Found found;
  const auto count = [&](std::string_view name) { ++(is_stop_note(name) ? found.stop_notes : found.dumps); };
  walk_tree(directory, {.skip = is_no_dump}, [&](const WalkedDirectory& each) {
    for (const std::string& path : each.files) {
      if (!pack::is_pack_name(path)) {
        count(std::string_view(path).substr(each.prefix.size()));
      } else if (const auto reader = pack::Reader::open(path)) {
        std::ignore = reader->walk([&](const pack::FileEntry& entry, pack::Extent) { count(text_of(entry.name)); });
      }
    }
  });
  return found;
}

}  // namespace

Result<RunSummary> run_plan(Plan& plan, const std::string& dump_path, softdev::Runtime& runtime) {
  std::uint64_t step = 0;
  if (Outcome loaded = apply(runtime, dump_info(plan, dump_path, step)); !loaded) return loaded;

  RunSummary summary{.directory = model_directory(dump_path, plan.model_id, plan.model_name)};
  StepRunner runner(plan, runtime);
  Outcome ran;
  // The dumps are counted, because a plugin that is told to continue after errors reports none.
  const Found before = count_dumps(summary.directory);
  for (; step < plan.steps && ran; ++step) ran = runner.run(step).in(fmt::format("step {}", step));
  Outcome unloaded = apply(runtime, {.model = {.action = info::Action::unload, .model_id = plan.model_id}});
  if (!ran) return ran;
  if (!unloaded) return unloaded;

  const Found after = count_dumps(summary.directory);
  summary.files = after.dumps - std::min(after.dumps, before.dumps);
  const std::uint64_t expected = plan.steps * std::ranges::count(plan.tasks, true, &Task::dump);
  if (summary.files < expected && after.stop_notes == before.stop_notes) {
    return failure(Status::datadump_write_file_failed, "only {} of {} dumps were written", summary.files, expected);
  }
  return summary;
}

}  // namespace datadump::plan
