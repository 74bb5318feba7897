#include "tools/simulator/plan/tracer.hpp"

#include <map>
#include <set>

#include "runtime/kernel/trace/tables.hpp"

namespace datadump::plan {
namespace {

constexpr const char* kTraceLog = "device.log";

std::vector<std::size_t> tensors_read_by(const Task& task) {
  std::vector<std::size_t> tensors = task.inputs;
  if (task.tiling) tensors.push_back(*task.tiling);
  return tensors;
}

// Every operand is a whole tensor, and a scalar has one extent of 1. The leaf is the task's position.
trace::Operation operation_of(const Plan& plan, std::uint32_t id) {
  trace::Operation operation{.index = id, .attributes = {{id}}};
  const auto add = [&](const std::vector<std::size_t>& tensors, std::vector<std::size_t>& ranks) {
    for (const std::size_t tensor : tensors) {
      const auto& stated = plan.tensors[tensor].array.shape;
      const trace::Extents shape = stated.empty() ? trace::Extents{1} : stated;
      ranks.push_back(shape.size());
      operation.attributes.push_back({static_cast<std::int64_t>(tensor)});
      for (const auto& run : {trace::Extents(shape.size()), shape, shape, shape}) {
        for (const std::int64_t extent : run) operation.attributes.push_back({extent});
      }
    }
  };
  add(tensors_read_by(plan.tasks[id]), operation.input_ranks);
  add(plan.tasks[id].outputs, operation.output_ranks);
  return operation;
}

// The order that a plan promises: that of each stream, and of tasks that share a tensor which one of them writes.
std::vector<std::vector<std::uint32_t>> successors_in(const Plan& plan) {
  struct Users {
    std::optional<std::uint32_t> writer;
    std::vector<std::uint32_t> readers;  // since then
  };
  std::vector<Users> users(plan.tensors.size());
  std::map<std::uint16_t, std::optional<std::uint32_t>> last_on_stream;
  std::vector<std::vector<std::uint32_t>> successors(plan.tasks.size());
  for (std::uint32_t id = 0; id < plan.tasks.size(); ++id) {
    const Task& task = plan.tasks[id];
    std::set<std::optional<std::uint32_t>> earlier{std::exchange(last_on_stream[task.stream], id)};
    for (const std::size_t tensor : tensors_read_by(task)) {
      earlier.insert(users[tensor].writer);
      users[tensor].readers.push_back(id);
    }
    for (const std::size_t tensor : task.outputs) {
      const Users before = std::exchange(users[tensor], {id, {}});
      earlier.insert(before.writer);
      earlier.insert(before.readers.begin(), before.readers.end());
    }
    for (const auto predecessor : earlier) {
      if (predecessor && predecessor != id) successors[*predecessor].push_back(id);
    }
  }
  return successors;
}

Outcome create_trace_file(const std::filesystem::path& path, std::optional<OutputFile>& file) {
  auto created = OutputFile::create_in_place(path);
  if (!created) return created.error().in("cannot make " + path.native());
  file.emplace(std::move(*created));
  return {};
}

Outcome append_to_trace(std::optional<OutputFile>& file, std::string_view lines) {
  if (!file) return {Status::runtime_error, "the trace has not been opened"};
  return file->write(lines).with_status(Status::runtime_error);
}

}  // namespace

Outcome Tracer::open(const std::filesystem::path& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) return failure(Status::invalid_param, "cannot make {}: {}", directory.native(), error.message());
  for (const char* file : {kTraceLog, trace::kTopologyFile, trace::kAccessTableFile}) {
    if (!exists(directory / file, error)) continue;
    return failure(Status::invalid_param, "{} already holds a trace; remove it, or name another directory",
                   directory.native());
  }
  Outcome ready = create_trace_file(directory / kTraceLog, log_);
  if (ready) ready = create_trace_file(directory / trace::kTopologyFile, topology_);
  return ready ? append_to_trace(topology_, trace::topology_header()) : ready;
}

Tracer::Tracer(const Plan& plan)
    : emitter_([this](std::string_view lines) { return append_to_trace(log_, lines); }),
      successors_(successors_in(plan)),
      instance_{.name = plan.model_name},
      runs_(plan.tasks.size()) {
  for (const Tensor& tensor : plan.tensors) {
    instance_.raw_tensors.push_back({trace::Location::incast, instance_.addresses.size(), tensor.array.data.size()});
    instance_.addresses.push_back(address_of(tensor.array.data.data()));
  }
  for (std::uint32_t id = 0; id < plan.tasks.size(); ++id) operations_.push_back(operation_of(plan, id));
}

// A step ends before the next begins, so the first task to start once more begins one.
void Tracer::started(std::uint16_t stream_id, std::uint16_t task_id) {
  const std::lock_guard lock(mutex_);
  if (runs_.at(task_id)++ == steps_ && outcome_) outcome_ = begin_step(steps_++);
  if (outcome_) outcome_ = emitter_.start(instance_, operations_[task_id], stream_id);
}

void Tracer::finished(std::uint16_t stream_id, std::uint16_t task_id) {
  const std::lock_guard lock(mutex_);
  if (outcome_) outcome_ = emitter_.finish(instance_, operations_.at(task_id), stream_id);
}

Outcome Tracer::outcome() {
  const std::lock_guard lock(mutex_);
  return outcome_;
}

Outcome Tracer::begin_step(std::uint32_t step) {
  instance_.device_task = step;
  std::string lines;
  for (std::uint32_t id = 0; id < successors_.size(); ++id) {
    lines += trace::topology_line({step, id, successors_[id]}, instance_.root, id);
  }
  const Outcome written = append_to_trace(topology_, lines);
  return written ? emitter_.instance(instance_) : written;
}

}  // namespace datadump::plan
