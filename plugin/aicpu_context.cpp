// The thread context, under the names and signatures that AICPU operator libraries link against. The functions that
// take strings are in aicpu_strings.cpp.
#include <cstdint>
#include <functional>
#include <tuple>

#include "plugin/attempt.hpp"
#include "runtime/worker/process_context.hpp"
#include "runtime/worker/thread_context.hpp"

namespace {

using datadump::abi::ContextStatus;
using datadump::plugin::attempt;
using datadump::worker::DvppChannels;
using datadump::worker::process_context;
using datadump::worker::this_thread_context;

ContextStatus status_of(bool succeeded) { return succeeded ? ContextStatus::ok : ContextStatus::failed; }

DvppChannels& channels() { return process_context().dvpp_channels; }
DvppChannels::Key key_of(std::uint32_t stream, std::uint32_t type) {
  return {stream, datadump::abi::DvppChannelType{type}};
}
std::int32_t id_of(const std::optional<DvppChannels::Channel>& channel) { return channel ? channel->id : -1; }

}  // namespace

#pragma GCC visibility push(default)

namespace aicpu {

// The names of these types are part of the symbols.
struct aicpuContext_t {
  datadump::abi::AicpuContext fields;
};
struct aicpuProfContext_t {
  datadump::abi::ProfilingContext fields;
};
enum AicpuDvppChlType : std::uint32_t {};

namespace {
thread_local aicpuProfContext_t profiling_context;
}

ContextStatus aicpuGetContext(aicpuContext_t* context) {
  if (context == nullptr) return ContextStatus::failed;
  context->fields = this_thread_context().device;
  return ContextStatus::ok;
}

ContextStatus aicpuSetContext(aicpuContext_t* context) {
  if (context == nullptr) return ContextStatus::failed;
  this_thread_context().device = context->fields;
  return ContextStatus::ok;
}

ContextStatus GetTaskAndStreamId(std::uint64_t& task, std::uint32_t& stream) {
  task = this_thread_context().task_id;
  stream = this_thread_context().stream_id;
  return ContextStatus::ok;
}

ContextStatus SetTaskAndStreamId(std::uint64_t task, std::uint32_t stream) {
  this_thread_context().task_id = task;
  this_thread_context().stream_id = stream;
  return ContextStatus::ok;
}

ContextStatus aicpuSetProfContext(const aicpuProfContext_t& context) {
  profiling_context = context;
  return ContextStatus::ok;
}
const aicpuProfContext_t& aicpuGetProfContext() { return profiling_context; }

ContextStatus SetBlockIdxAndBlockNum(std::uint32_t index, std::uint32_t count) {
  this_thread_context().block = {.block_count = count, .block_index = index};
  return ContextStatus::ok;
}
std::uint32_t GetBlockIdx() { return this_thread_context().block.block_index; }
std::uint32_t GetBlockNum() { return this_thread_context().block.block_count; }

ContextStatus GetAicpuRunMode(std::uint32_t& mode) {
  mode = static_cast<std::uint32_t>(process_context().run_mode.load());
  return ContextStatus::ok;
}

ContextStatus SetAicpuRunMode(std::uint32_t mode) {
  process_context().run_mode = datadump::abi::RunMode{mode};
  return ContextStatus::ok;
}

std::uint32_t GetUniqueVfId() { return process_context().unique_vf_id; }
void SetUniqueVfId(std::uint32_t id) { process_context().unique_vf_id = id; }
bool IsCustAicpuSd() { return process_context().is_custom_scheduler; }
void SetCustAicpuSdFlag(bool is_custom) { process_context().is_custom_scheduler = is_custom; }

void GetSqeId(std::uint32_t count, std::uint32_t& start, std::uint32_t& end) {
  std::tie(start, end) = process_context().take_sqe_ids(count);
}

// The table of names grows as threads use it, so there is nothing to set up.
ContextStatus InitTaskMonitorContext(std::uint32_t cores) { return status_of(cores > 0); }

ContextStatus SetAicpuThreadIndex(std::uint32_t index) {
  this_thread_context().index = index;
  return ContextStatus::ok;
}
std::uint32_t GetAicpuThreadIndex() { return this_thread_context().index; }

ContextStatus RegisterEventCallback(std::uint32_t event, std::uint32_t sub_event, std::function<void(void*)> function,
                                    bool once) {
  return status_of(attempt([&] {
    return process_context().callbacks.add({event, sub_event}, std::move(function), once);
  }));
}
ContextStatus DoEventCallback(std::uint32_t event, std::uint32_t sub_event, void* parameter) {
  return status_of(attempt([&] { return process_context().callbacks.call({event, sub_event}, parameter); }));
}
ContextStatus UnRegisterCallback(std::uint32_t event, std::uint32_t sub_event) {
  process_context().callbacks.remove({event, sub_event});
  return ContextStatus::ok;
}

std::int32_t InitStreamDvppChannel(std::uint32_t stream, AicpuDvppChlType type, std::int32_t id) {
  std::optional<DvppChannels::Channel> channel;
  attempt([&] { return (channel = channels().add(key_of(stream, type), id)).has_value(); });
  return id_of(channel);
}
std::int32_t UnInitStreamDvppChannel(std::uint32_t stream, AicpuDvppChlType type) {
  return id_of(channels().remove(key_of(stream, type)));
}
std::int32_t GetStreamDvppChannelId(std::uint32_t stream, AicpuDvppChlType type) {
  return id_of(channels().find(key_of(stream, type)));
}
std::int32_t GetCurTaskDvppChannelId(AicpuDvppChlType type) {
  return GetStreamDvppChannelId(this_thread_context().stream_id, type);
}

void SetStreamDvppBuffByStreamId(AicpuDvppChlType type, std::uint32_t stream, std::uint64_t size,
                                 std::uint8_t* buffer) {
  channels().set_buffer(key_of(stream, type), buffer, size);
}
void SetStreamDvppBuffBychlType(AicpuDvppChlType type, std::uint64_t size, std::uint8_t* buffer) {
  SetStreamDvppBuffByStreamId(type, this_thread_context().stream_id, size, buffer);
}
void GetDvppBufAndLenByStreamId(std::uint32_t stream, AicpuDvppChlType type, std::uint8_t** buffer) {
  if (const auto channel = channels().find(key_of(stream, type)); channel && buffer != nullptr)
    *buffer = channel->buffer;
}
void GetDvppBufAndLenBychlType(AicpuDvppChlType type, std::uint8_t** buffer, std::uint64_t* size) {
  const auto channel = channels().find(key_of(this_thread_context().stream_id, type));
  if (channel && buffer != nullptr) *buffer = channel->buffer;
  if (channel && size != nullptr) *size = channel->size;
}

void AicpuSetDfxInfo(std::uint64_t address) { process_context().set_dfx_address(address); }

extern "C" {

std::uint32_t AicpuGetBlockIdx() { return GetBlockIdx(); }
std::uint32_t AicpuGetBlockNum() { return GetBlockNum(); }
std::uint32_t AicpuGetStreamId() { return this_thread_context().stream_id; }
std::uint64_t AicpuGetTaskId() { return this_thread_context().task_id; }

std::int32_t AicpuGetDfxInfo(std::uint64_t* address) {
  if (address == nullptr) return -1;
  const auto known = process_context().dfx_address();
  if (known) *address = *known;
  return static_cast<std::int32_t>(status_of(known.has_value()));
}

}  // extern "C"
}  // namespace aicpu

#pragma GCC visibility pop
