#include "tools/simulator/device/device.hpp"

#include <condition_variable>
#include <deque>
#include <thread>
#include <variant>

#include "runtime/support/bytes.hpp"

namespace datadump::softdev {
namespace {

using Task = queue::Sqe;

Result<Task> decode(const Sqe& sqe) {
  const auto task = Task::load(sqe);
  if (task) return *task;
  const bool is_other_type = task.error().kind() == ddgen::ErrorKind::no_alternative;
  return failure(is_other_type ? Status::not_supported : Status::invalid_param, "cannot run the SQE: {}",
                 task.error().message());
}

std::optional<TaskFailure> ask_host(Channel& channel, const queue::Report& report) {
  const auto finish = channel.exchange(report);
  if (!finish) return TaskFailure{report.task_id, TaskFailure::Cause::no_worker, 0};
  if (finish->result != 0) return TaskFailure{report.task_id, TaskFailure::Cause::host, finish->result};
  return std::nullopt;
}

std::optional<TaskFailure> execute(Channel& channel, kernel::Cores* cores, const queue::SqeHeader& header,
                                   const queue::AiCoreTask& sqe) {
  if (sqe.kernel_address != 0) {
    kernel::Launch launch = *pointer_to<const kernel::Launch>(sqe.argument_address);
    launch.block_count = header.block_dim;
    const std::uint32_t result = kernel::run_blocks(*pointer_to<kernel::Function>(sqe.kernel_address), launch, cores);
    if (result != 0) return TaskFailure{header.task_id, TaskFailure::Cause::kernel, result};
  }
  if (!header.post_p || !sqe.dump_marker) return std::nullopt;
  return ask_host(
      channel,
      {.stream_id = header.stream_id, .task_id = header.task_id, .is_block = 1, .type = queue::ReportType::datadump});
}

std::optional<TaskFailure> execute(Channel& channel, kernel::Cores* /*cores*/, const queue::SqeHeader& /*header*/,
                                   const queue::AicpuTask& sqe) {
  return ask_host(channel, {.stream_id = sqe.stream_id,
                            .task_id = sqe.task_id,
                            .is_block = 1,
                            .type = queue::ReportType::aicpu,
                            .event_id = sqe.event_id,
                            .func_ptr = sqe.func_ptr,
                            .fn_data = sqe.fn_data});
}

}  // namespace

class Device::Stream {
 public:
  Stream(Channel& channel, kernel::Cores* cores, TaskObserver* observer)
      : thread_([this, &channel, cores, observer] { run(channel, cores, observer); }) {}

  ~Stream() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }

  void push(const Task& task) {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(task);
    changed_.notify_all();
  }

  std::optional<TaskFailure> synchronize() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return tasks_.empty(); });
    return std::exchange(failure_, std::nullopt);
  }

 private:
  void run(Channel& channel, kernel::Cores* cores, TaskObserver* observer) {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return stopping_ || !tasks_.empty(); });
      if (tasks_.empty()) return;
      if (!failure_) {
        const Task task = tasks_.front();
        lock.unlock();
        const queue::SqeHeader& header = task.header;
        if (observer != nullptr) observer->started(header.stream_id, header.task_id);
        const auto failure =
            std::visit([&](const auto& sqe) { return execute(channel, cores, header, sqe); }, task.task);
        if (observer != nullptr) observer->finished(header.stream_id, header.task_id);
        lock.lock();
        failure_ = failure;
      }
      tasks_.pop_front();
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;  // the first stays until it has run
  std::optional<TaskFailure> failure_;
  bool stopping_ = false;
  std::thread thread_;  // last, so that it starts when the rest is ready
};

Device::Device(Channel& channel, kernel::Cores* cores, TaskObserver* observer)
    : channel_(channel), cores_(cores), observer_(observer) {}
Device::~Device() = default;

Outcome Device::submit(const Sqe& sqe) {
  const auto task = decode(sqe);
  if (!task) return task.error();
  stream(task->header.stream_id).push(*task);
  return {};
}

std::optional<TaskFailure> Device::synchronize(std::uint16_t stream_id) { return stream(stream_id).synchronize(); }

Device::Stream& Device::stream(std::uint16_t id) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Stream>& slot = streams_[id];
  if (!slot) slot = std::make_unique<Stream>(channel_, cores_, observer_);
  return *slot;
}

}  // namespace datadump::softdev
