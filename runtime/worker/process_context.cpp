#include "runtime/worker/process_context.hpp"

#include <array>
#include <cstddef>

namespace datadump::worker {

bool EventCallbacks::add(Key key, std::function<void(void*)> function, bool once) {
  const auto callback = std::make_shared<const Callback>(Callback{std::move(function), once});
  const std::lock_guard lock(mutex_);
  return callbacks_.try_emplace(key, callback).second;
}

bool EventCallbacks::call(Key key, void* parameter) {
  std::unique_lock lock(mutex_);
  const auto found = callbacks_.find(key);
  if (found == callbacks_.end()) return false;
  const std::shared_ptr<const Callback> callback = found->second;
  if (callback->once) callbacks_.erase(found);
  lock.unlock();
  callback->function(parameter);
  return true;
}

void EventCallbacks::remove(Key key) {
  decltype(callbacks_)::node_type removed;  // destroyed after the lock, since that runs the kernel's code
  const std::lock_guard lock(mutex_);
  removed = callbacks_.extract(key);
}

std::optional<DvppChannels::Channel> DvppChannels::add(Key key, std::int32_t id) {
  if (!is_known(key.second)) return std::nullopt;
  const std::lock_guard lock(mutex_);
  return channels_.try_emplace(key, Channel{id}).first->second;
}

std::optional<DvppChannels::Channel> DvppChannels::find(Key key) {
  const std::lock_guard lock(mutex_);
  const auto found = channels_.find(key);
  return found != channels_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<DvppChannels::Channel> DvppChannels::remove(Key key) {
  const std::lock_guard lock(mutex_);
  const auto removed = channels_.extract(key);
  return removed ? std::optional(removed.mapped()) : std::nullopt;
}

void DvppChannels::set_buffer(Key key, std::uint8_t* buffer, std::uint64_t size) {
  const std::lock_guard lock(mutex_);
  if (const auto found = channels_.find(key); found != channels_.end())
    found->second = {found->second.id, buffer, size};
}

void ProcessContext::set_dfx_address(std::uint64_t address) {
  const std::lock_guard lock(mutex_);
  dfx_address_ = address;
}

std::optional<std::uint64_t> ProcessContext::dfx_address() {
  const std::lock_guard lock(mutex_);
  return dfx_address_;
}

std::pair<std::uint32_t, std::uint32_t> ProcessContext::take_sqe_ids(std::uint32_t count) {
  const std::lock_guard lock(mutex_);
  const std::uint32_t first = next_sqe_id_ + count > next_sqe_id_ ? next_sqe_id_ : abi::kFirstSqeId;
  const std::uint32_t end = first + count;
  next_sqe_id_ = end > first ? end : abi::kFirstSqeId;
  return {first, end};
}

// In static storage, so that no call can fail for lack of memory.
ProcessContext& process_context() {
  alignas(ProcessContext) static std::array<std::byte, sizeof(ProcessContext)> storage;
  static auto* const context = new (storage.data()) ProcessContext;
  return *context;
}

}  // namespace datadump::worker
