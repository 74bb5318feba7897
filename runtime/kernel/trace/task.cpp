#include "runtime/kernel/trace/task.hpp"

#include <array>

#include <fmt/format.h>

namespace datadump::trace {
namespace {

using IdBytes = std::array<std::byte, sizeof(std::uint32_t)>;

template <class Id>
TaskKey decode_id(std::uint32_t device_task, std::uint32_t id) {
  IdBytes bytes{};
  ddgen::U32::store(bytes.data(), id);
  const auto fields = Id::Codec::view(ddgen::Cursor::over(bytes));
  return {device_task, fields.dup(), fields.operation()};
}

template <class Id>
std::optional<std::uint32_t> encode_id(TaskKey key) {
  const Id id{.operation = static_cast<decltype(Id::operation)>(key.operation),
              .dup = static_cast<decltype(Id::dup)>(key.dup)};
  IdBytes bytes{};
  if (id.operation != key.operation || id.dup != key.dup || !encode_into(bytes, id)) return std::nullopt;
  return ddgen::U32::load(bytes.data());
}

}  // namespace

// Neighbouring operations get neighbouring buckets, which keeps a large table in the cache while a log is read.
std::size_t TaskKey::Hash::operator()(const TaskKey& key) const noexcept {
  return key.device_task * 0x9E3779B97F4A7C15U + key.dup * 0xC2B2AE3D27D4EB4FU + key.operation;
}

std::string to_text(TaskKey key) { return fmt::format("{}-{}-{}", key.device_task, key.dup, key.operation); }

TaskKey key_of(std::uint32_t device_task, std::uint32_t id, IdLayout layout) {
  return layout == IdLayout::old ? decode_id<OldTaskId>(device_task, id) : decode_id<TaskId>(device_task, id);
}

std::optional<std::uint32_t> id_of(TaskKey key, IdLayout layout) {
  return layout == IdLayout::old ? encode_id<OldTaskId>(key) : encode_id<TaskId>(key);
}

std::string title(const Task& task) {
  return fmt::format("task {}{}", to_text(task.key), task.launch == 0 ? "" : fmt::format(" of launch {}", task.launch));
}

}  // namespace datadump::trace
