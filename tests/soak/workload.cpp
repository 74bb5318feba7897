#include "tests/soak/workload.hpp"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <thread>

#include "schema/dump_info.hpp"
#include "tests/soak/file_check.hpp"
#include "tests/soak/finding.hpp"

namespace datadump::soak {

// One run of an operator.
struct Workload::Task {
  // The stream stands still from here to the finish, so the fault meets this task's dump and no other.
  static std::uint32_t kernel(const kernel::Launch* launch) {
    Task& task = *static_cast<Task*>(launch->workspace);
    task.op->output.write(task.seed);
    if (softdev::DeviceMemory* device = task.op->output.device()) {
      task.injection.fired = task.injection.is(Fault::copy_error);
      device->set_readable(!task.injection.fired);
    }
    const bool is_for_disk = task.injection.fault != nullptr && is_of_the_disk(task.injection.fault->value);
    arm(task.model->stream, is_for_disk ? &task.injection : nullptr);
    return 0;
  }

  const Model* model = nullptr;
  Operator* op = nullptr;
  std::uint64_t seed = 0;
  Injection injection;
  kernel::Launch launch;
  Buffer one_shot_info;
  std::uint64_t one_shot_size = 0;
  Status status = Status::ok;
};

void Workload::run_model(const std::function<void()>& after_step) {
  Model model(random_, stream_, std::exchange(next_model_, next_model_ + kStreams), next_task_);
  const auto step = [&](Phase phase) {
    run_step(model, phase);
    ++model.step;
    after_step();
  };
  const bool is_registered = model.delivery != Delivery::one_shot;
  if (is_registered) send(model.load_info());
  for (std::uint64_t left = 1 + random_.below(4); left > 0; --left) {
    step(Phase::loaded);
    if (model.delivery == Delivery::tlv && random_.one_in(4)) send(model.load_info());  // it replaces itself
  }
  ++totals_.models;
  if (is_registered && random_.one_in(3)) {
    step(Phase::unloading);
    ++totals_.unloaded_while_running;
  } else if (is_registered) {
    unload(model);
  }
  if (is_registered && random_.one_in(4)) step(Phase::unloaded);
  std::filesystem::remove_all(directory_of(stream_));
}

void Workload::run_step(Model& model, Phase phase) {
  std::vector<Task> tasks(model.operators.size());
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    tasks[i].model = &model;
    tasks[i].op = &model.operators[i];
    plan(tasks[i], i == 0, phase);
  }
  for (Task& task : tasks) launch(task);
  if (phase == Phase::unloading) {
    std::this_thread::sleep_for(std::chrono::microseconds(random_.below(3000)));
    unload(model);
  }
  await(tasks);
  arm(stream_, nullptr);
  reports_ += tasks.size();
  totals_.reports += tasks.size();

  std::vector<Expected> expected;
  for (const Task& task : tasks) {
    check_status(task, phase);
    const bool none = task.status != Status::ok || phase == Phase::unloaded;
    const bool is_lost = task.status != Status::ok && task.status != Status::datadump_op_not_found;
    expected.push_back(is_lost                  ? Expected::mark
                       : none                   ? Expected::no_file
                       : phase == Phase::loaded ? Expected::file
                                                : Expected::either);
  }
  // Any unload waits for the buffer, and tries again to leave a mark that could not be made.
  send(*encode(info::DumpInfo{.model = {.action = info::Action::unload, .model_id = UINT32_MAX}}));
  const FilesChecked checked = uses_pack_ ? check_pack(model, expected) : check_files(model, expected);
  totals_.files += checked.files;
  totals_.bytes += checked.bytes;
  if (!uses_pack_) std::filesystem::remove_all(directory_of(stream_));
}

void Workload::plan(Task& task, bool is_first, Phase phase) {
  task.seed = random_.bits();
  task.launch = {.block_count = 1, .workspace = &task, .workspace_size = sizeof(task)};
  if (task.model->delivery == Delivery::one_shot) {
    task.one_shot_info = task.model->one_shot_info(*task.op);
    task.one_shot_size = task.one_shot_info.size();
  }
  if (!random_.one_in(3)) return;

  const auto can_fire = [&](Fault fault) {
    if (fault == Fault::no_directory) return is_first;
    if (fault == Fault::torn_row) return task.model->is_renamed(*task.op);
    return fault != Fault::copy_error || (phase == Phase::loaded && task.op->output.device() != nullptr);
  };
  if (uses_pack_) {
    if (can_fire(Fault::copy_error))
      task.injection.fault = &*std::ranges::find(kFaults, Fault::copy_error, &FaultRow::value);
    return;
  }
  do {
    task.injection.fault = &kFaults[random_.below(kFaults.size())];
  } while (!can_fire(task.injection.fault->value));
  constexpr std::uint64_t kSizeOfHead = 200;  // roughly; and of a file of statistics
  const std::uint64_t payload = task.model->statistics ? 0 : task.op->input.size() + task.op->output.size();
  task.injection.bytes = random_.below(kSizeOfHead + payload);
}

void Workload::launch(Task& task) {
  const softdev::TaskId id{stream_, task.op->task};
  const bool one_shot = task.model->delivery == Delivery::one_shot;
  if (const Outcome launched = runtime_.launch(id, Task::kernel, task.launch, !one_shot); !launched) {
    throw std::logic_error(launched.reason());
  }
  if (!one_shot) return;
  const Buffer arguments = *encode(mapping::OneShotArguments{
      sizeof(mapping::wire::OneShotArguments), address_of(task.one_shot_info.data()), address_of(&task.one_shot_size)});
  const RuntimeError error = runtime_.launch_aicpu(id, {.block_dim = 1,
                                                        .function_name = mapping::kOneShotKernel,
                                                        .args = arguments.data(),
                                                        .args_size = arguments.size()});
  if (error == RuntimeError::none) return;
  runtime_.synchronize(stream_);  // the tasks are about to go
  throw Finding(Check::reports, "the plugin refused an AICPU task: {}", name(error));
}

// A stream skips what follows a failed task, so that is launched again.
void Workload::await(std::span<Task> tasks) {
  for (softdev::StreamResult result; !(result = runtime_.synchronize(stream_)).ok();) {
    if (result.failure && result.failure->cause == softdev::TaskFailure::Cause::no_worker) {
      throw Finding(Check::reports, "the worker has ended, and task {} has no finish", result.failure->task_id);
    }
    if (!result.failure || result.error == RuntimeError::none) {
      throw Finding(Check::reports, "only one of the device and the runtime knows that stream {} failed", stream_);
    }
    const softdev::TaskFailure failure = *result.failure;
    const auto failed = std::ranges::find(tasks, failure.task_id, [](const Task& task) { return task.op->task; });
    failed->status = static_cast<Status>(failure.result);
    tasks = {failed + 1, tasks.end()};
    for (Task& task : tasks) launch(task);
  }
}

// From then on the host may do as it likes with the weights. A dump that still read them would show it.
void Workload::unload(Model& model) {
  send(model.unload_info());
  for (Operator& op : model.operators) op.input.overwrite();
}

void Workload::send(Bytes dump_info) {
  const RuntimeError error = runtime_.load_dump_info(dump_info);
  if (error == RuntimeError::none) return;
  runtime_.synchronize(stream_);  // the model is about to go
  throw Finding(Check::reports, "the plugin refused a dump info: {}", name(error));
}

void Workload::check_status(const Task& task, Phase phase) {
  const Injection& injection = task.injection;
  if (injection.fired) ++totals_.fired[injection.fault - kFaults.data()];
  if (task.status != Status::ok) ++totals_.failed_dumps;
  const Status expected = injection.fired ? injection.fault->status : Status::ok;
  if (task.status == expected || (phase != Phase::loaded && task.status == Status::datadump_op_not_found)) return;
  throw Finding(Check::errors, "task {} of stream {} met {}, and its dump gave {} instead of {}", task.op->task,
                stream_, injection.fired ? injection.fault->name : "no error", name(task.status), name(expected));
}

}  // namespace datadump::soak
