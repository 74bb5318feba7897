// The thread context, under the names and signatures that AICPU operator libraries link against.
#include <cstdint>
#include <string>

#include "runtime/worker/guarded.hpp"
#include "runtime/worker/thread_context.hpp"

namespace {

using datadump::abi::ContextStatus;
using datadump::worker::StringTable;
using datadump::worker::this_thread_context;

// `action` returns whether it succeeded.
template <class Action>
ContextStatus attempt(const Action& action) noexcept {
  bool succeeded = false;
  static_cast<void>(datadump::worker::guarded([&] {
    succeeded = action();
    return datadump::Outcome();
  }));
  return succeeded ? ContextStatus::ok : ContextStatus::failed;
}

bool set(StringTable& table, const std::string& key, const std::string& value) {
  if (!key.empty()) table[key] = value;
  return !key.empty();
}

bool get(const StringTable& table, const std::string& key, std::string& value) {
  const auto found = table.find(key);
  if (found != table.end()) value = found->second;
  return found != table.end();
}

}  // namespace

#pragma GCC visibility push(default)

namespace aicpu {

// The names of these two types are part of the symbols.
struct aicpuContext_t {
  datadump::abi::AicpuContext fields;
};
enum CtxType : std::int32_t {};

namespace {

StringTable& strings(CtxType type, std::uint32_t thread_index = this_thread_context().index) {
  const auto wanted = static_cast<datadump::abi::ContextType>(type);
  return datadump::worker::indexed_strings(is_known(wanted) ? wanted : datadump::abi::ContextType::standard,
                                           thread_index);
}

}  // namespace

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

std::uint32_t GetBlockIdx() { return this_thread_context().block.block_index; }
std::uint32_t GetBlockNum() { return this_thread_context().block.block_count; }

ContextStatus GetAicpuRunMode(std::uint32_t& mode) {
  mode = static_cast<std::uint32_t>(datadump::abi::RunMode::thread);
  return ContextStatus::ok;
}

// The table of names grows as threads use it, so there is nothing to set up.
ContextStatus InitTaskMonitorContext(std::uint32_t cores) {
  return cores > 0 ? ContextStatus::ok : ContextStatus::failed;
}

ContextStatus SetAicpuThreadIndex(std::uint32_t index) {
  this_thread_context().index = index;
  return ContextStatus::ok;
}
std::uint32_t GetAicpuThreadIndex() { return this_thread_context().index; }

ContextStatus SetOpname(const std::string& name) {
  return attempt([&] {
    datadump::worker::set_op_name(this_thread_context().index, name);
    return true;
  });
}

ContextStatus GetOpname(std::uint32_t thread_index, std::string& name) {
  return attempt([&] {
    name = datadump::worker::op_name(thread_index).value_or("null");
    return true;
  });
}

ContextStatus SetThreadLocalCtx(const std::string& key, const std::string& value) {
  return attempt([&] { return set(this_thread_context().strings, key, value); });
}
ContextStatus GetThreadLocalCtx(const std::string& key, std::string& value) {
  return attempt([&] { return get(this_thread_context().strings, key, value); });
}
ContextStatus RemoveThreadLocalCtx(const std::string& key) {
  return attempt([&] { return this_thread_context().strings.erase(key) > 0; });
}

const StringTable& GetAllThreadCtxInfo(CtxType type, std::uint32_t thread_index) {
  static const StringTable kNone;
  const StringTable* table = &kNone;
  attempt([&] { return (table = &strings(type, thread_index)) != nullptr; });
  return *table;
}

void AicpuSetDfxInfo(std::uint64_t address) { this_thread_context().dfx_address = address; }

extern "C" {

std::uint32_t AicpuGetBlockIdx() { return GetBlockIdx(); }
std::uint32_t AicpuGetBlockNum() { return GetBlockNum(); }
std::uint32_t AicpuGetStreamId() { return this_thread_context().stream_id; }
std::uint64_t AicpuGetTaskId() { return this_thread_context().task_id; }

ContextStatus SetThreadCtxInfo(CtxType type, const std::string& key, const std::string& value) {
  return attempt([&] { return set(strings(type), key, value); });
}
ContextStatus GetThreadCtxInfo(CtxType type, const std::string& key, std::string& value) {
  return attempt([&] { return get(strings(type), key, value); });
}
ContextStatus RemoveThreadCtxInfo(CtxType type, const std::string& key) {
  return attempt([&] { return strings(type).erase(key) > 0; });
}

std::int32_t AicpuGetDfxInfo(std::uint64_t* address) {
  if (address == nullptr || !this_thread_context().dfx_address) return -1;
  *address = *this_thread_context().dfx_address;
  return 0;
}

}  // extern "C"
}  // namespace aicpu

#pragma GCC visibility pop
