// What a trace says about tasks, whether it came as a log or as a table.
#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/op_trace.hpp"

namespace datadump::trace {

struct TaskKey {
  std::uint32_t device_task = 0;
  std::uint32_t dup = 0;
  std::uint32_t operation = 0;

  auto operator<=>(const TaskKey&) const = default;

  struct Hash {
    std::size_t operator()(const TaskKey& key) const noexcept;
  };
};

// "0-2-7", as `datadump replay --task` takes it.
std::string to_text(TaskKey key);

// Which of TaskId and OldTaskId the ids of a trace are.
enum class IdLayout { current, old };

TaskKey key_of(std::uint32_t device_task, std::uint32_t id, IdLayout layout);
// None if the layout has no room for the key.
std::optional<std::uint32_t> id_of(TaskKey key, IdLayout layout);

// Addresses. `end` is the first that is outside.
struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  auto operator<=>(const Range&) const = default;
  [[nodiscard]] bool overlaps(Range other) const { return begin < other.end && other.begin < end; }
};

using Extents = std::vector<std::int64_t>;

// A view of a raw tensor. Offsets and extents count elements.
struct Operand {
  Direction direction = Direction::input;
  std::uint32_t index = 0;  // among the task's operands of this direction
  Range range{};            // of the whole raw tensor
  Extents offset{};
  Extents shape{};      // the valid shape
  Extents raw_shape{};  // empty if unknown
  bool concrete = true;

  bool operator==(const Operand&) const = default;
  [[nodiscard]] std::int64_t end_along(std::size_t axis) const { return offset[axis] + shape[axis]; }
};

using Time = std::chrono::sys_time<std::chrono::microseconds>;

// A start or a finish.
struct Moment {
  std::int64_t core = 0;
  std::uint64_t order = 0;  // among all starts and finishes of the log
  std::optional<Time> time{};
};

struct Task {
  TaskKey key{};
  std::uint32_t launch = 0;  // how often the log has begun this device task anew
  std::optional<std::int64_t> root{};
  std::optional<std::int64_t> leaf{};
  std::string function{};  // the root function's name, if it was logged
  std::optional<Moment> start{};
  std::optional<Moment> finish{};
  std::vector<Operand> operands{};
  std::optional<std::uint64_t> stated_operands{};  // how many the task says it has, if it says so
};

// "task 0-2-7", with its launch unless that is the first.
std::string title(const Task& task);

// Counts complaints, and keeps the first few.
class Complaints {
 public:
  static constexpr std::size_t kKept = 20;

  void add(std::string text) {
    if (count_++ < kKept) kept_.push_back(std::move(text));
  }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] const std::vector<std::string>& kept() const { return kept_; }

 private:
  std::size_t count_ = 0;
  std::vector<std::string> kept_;
};

struct Notes {
  Complaints damage;    // input that could not be used, so the result may be wrong
  Complaints warnings;  // oddities that hide no finding
};

}  // namespace datadump::trace
