#include "tools/simulator/device/channel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <stdexcept>
#include <utility>

namespace datadump::softdev {
namespace {

std::array<std::atomic<Channel*>, 64> channels;

bool answers(const queue::Finish& finish, const queue::Report& report) {
  const auto subtype =
      report.type == queue::ReportType::datadump ? queue::SqeSubtype::datadump : queue::SqeSubtype::aicpu;
  return finish.subtype == subtype && finish.stream_id == report.stream_id && finish.task_id == report.task_id &&
         finish.record_id == report.event_id;
}

}  // namespace

Channel::Channel(std::uint32_t device_id, std::uint32_t cq_id) : device_id_(device_id), cq_id_(cq_id) {
  Channel* none = nullptr;
  if (device_id >= channels.size() || !channels[device_id].compare_exchange_strong(none, this)) {
    throw std::invalid_argument("software device " + std::to_string(device_id) + " is taken or out of range");
  }
}

Channel::~Channel() { channels[device_id_] = nullptr; }

Channel* Channel::of_device(std::uint32_t device_id) {
  return device_id < channels.size() ? channels[device_id].load() : nullptr;
}

bool Channel::push(std::unique_lock<std::mutex>& lock, queue::Report report) {
  changed_.wait(lock, [&] { return closed_ || counts_.posted - counts_.released < ring_.size(); });
  report.cq_id = static_cast<std::uint16_t>(cq_id_);
  if (closed_ || !group_ || !encode_into(ring_[counts_.posted % ring_.size()], report)) return false;
  ++counts_.posted;
  changed_.notify_all();
  return true;
}

std::optional<queue::Finish> Channel::exchange(const queue::Report& report) {
  std::unique_lock lock(mutex_);
  if (!push(lock, report)) return std::nullopt;
  const auto waiter = waiters_.insert(waiters_.end(), {report, std::nullopt});
  changed_.wait(lock, [&] { return closed_ || waiter->finish; });
  const auto finish = waiter->finish;
  waiters_.erase(waiter);
  return finish;
}

void Channel::post(const queue::Report& report) {
  std::unique_lock lock(mutex_);
  push(lock, report);
}

void Channel::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

void Channel::inject(std::string_view symbol, hal::Error error, std::uint64_t times) {
  const std::lock_guard lock(mutex_);
  faults_[std::string(symbol)] = {error, times};
}

void Channel::set_batch_size(std::size_t reports) {
  const std::lock_guard lock(mutex_);
  batch_size_ = reports;
}

hal::Error Channel::take_injected(std::string_view symbol) {
  const std::lock_guard lock(mutex_);
  const auto fault = faults_.find(symbol);
  if (fault == faults_.end() || fault->second.times == 0) return hal::Error::none;
  --fault->second.times;
  ++counts_.injected;
  return fault->second.error;
}

Channel::Counts Channel::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

hal::Error Channel::serve(const hal::AllocateInput& input, hal::AllocateOutput& output) {
  const std::lock_guard lock(mutex_);
  const bool fits = input.sqe_size == command_.size() && input.sqe_depth == 1 && input.cqe_size == ring_[0].size() &&
                    input.cqe_depth == ring_.size();
  if (group_ || !fits) return kRefused;
  group_ = input.group_id;
  ++counts_.allocated;
  output = {.sq_id = kSqId, .cq_id = cq_id_};
  return hal::Error::none;
}

hal::Error Channel::serve(const hal::FreeInput& input) {
  const std::lock_guard lock(mutex_);
  if (!group_ || input.sq_id != kSqId || input.cq_id != cq_id_) return kRefused;
  group_.reset();
  ++counts_.freed;
  return hal::Error::none;
}

hal::Error Channel::serve(const hal::WaitInput& input, hal::WaitOutput& output) {
  std::unique_lock lock(mutex_);
  if (group_ != input.group_id || cq_id_ / 64 >= output.cq_bitmap_words) return kRefused;
  const auto has_reports = [&] { return counts_.posted > handed_over_; };
  changed_.wait_for(lock, std::chrono::milliseconds(input.timeout_ms), [&] { return closed_ || has_reports(); });
  if (!has_reports()) return hal::Error::wait_timeout;
  counts_.released = handed_over_;
  handed_over_ += std::min({batch_size_, counts_.posted - handed_over_, ring_.size() - handed_over_ % ring_.size()});
  output.cq_bitmap[cq_id_ / 64] |= std::uint64_t{1} << (cq_id_ % 64);
  return hal::Error::none;
}

hal::Error Channel::serve(const hal::ReportsInput& input, hal::ReportsOutput& output) {
  const std::lock_guard lock(mutex_);
  if (!group_ || input.cq_id != cq_id_) return kRefused;
  output.count = static_cast<std::uint32_t>(handed_over_ - counts_.released);
  output.reports = ring_[counts_.released % ring_.size()].data();
  return hal::Error::none;
}

hal::Error Channel::serve(const hal::SlotInput& input, hal::SlotOutput& output) {
  const std::lock_guard lock(mutex_);
  if (!group_ || input.sq_id != kSqId) return kRefused;
  command_.fill(std::byte{0xFF});  // so that a field which the worker forgets is noticed
  has_slot_ = true;
  output = {.command_count = 1, .command = command_.data()};
  return hal::Error::none;
}

hal::Error Channel::serve(const hal::SendInput& input) {
  const std::lock_guard lock(mutex_);
  const auto finish = queue::Finish::load(command_);
  if (input.sq_id != kSqId || !std::exchange(has_slot_, false) || !finish || group_ != finish->group_id)
    return kRefused;
  ++counts_.finished;
  const auto waiter =
      std::ranges::find_if(waiters_, [&](const Waiter& each) { return !each.finish && answers(*finish, each.report); });
  if (waiter != waiters_.end()) {
    waiter->finish = *finish;
  } else {
    ++counts_.unawaited;
  }
  changed_.notify_all();
  return hal::Error::none;
}

hal::Error Channel::serve(const hal::ReleaseInput& input) {
  const std::lock_guard lock(mutex_);
  if (input.cq_id != cq_id_ || counts_.released == handed_over_) return kRefused;
  ++counts_.released;
  changed_.notify_all();
  return hal::Error::none;
}

}  // namespace datadump::softdev
