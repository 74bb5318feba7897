#include "runtime/kernel/trace/timeline.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/kernel/trace/describe.hpp"
#include "runtime/support/json_writer.hpp"

namespace datadump::trace {
namespace {

// In microseconds, or in events.
struct Slice {
  const Task* task = nullptr;  // null for one that neither started nor finished
  std::int64_t core = 0;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::vector<const Slice*> predecessors{};

  void begin_no_earlier_than(std::int64_t earliest) {
    begin = std::max(begin, earliest);
    end = std::max(end, begin + 1);
  }
  void wait_for_predecessors() {
    for (const Slice* predecessor : predecessors) begin_no_earlier_than(predecessor->end);
  }
};

class TimelineMaker {
 public:
  TimelineMaker(const Recording& recording, Notes& notes) : recording_(recording), slices_(recording.tasks.size()) {
    const auto is_untimed = [](const Task& task) {
      return (task.start && !task.start->time) || (task.finish && !task.finish->time);
    };
    made_.is_timed = std::ranges::none_of(recording.tasks, is_untimed);
    for (const Task& task : recording.tasks) add_slice(task);
    for (const Batch& batch : recording.batches(notes)) add_arrows(batch);
    separate_slices();
  }

  Timeline finish() && {
    JsonWriter json;
    json.object([&] {
      json.key("otherData").object([&] { json.field("axis", made_.is_timed ? "time" : "order"); });
      json.key("traceEvents").array([&] {
        write_name(json, "process_name", 0,
                   made_.is_timed ? "Cores" : "Cores (the axis is the order of events, not time)");
        for (const std::int64_t core : cores_) write_name(json, "thread_name", core, fmt::format("Core {}", core));
        std::size_t arrow = 0;
        for (const Slice* slice : shown_) {
          write_slice(json, *slice);
          for (const Slice* predecessor : slice->predecessors) write_arrow(json, arrow++, *predecessor, *slice);
        }
      });
    });
    made_.json = json.take() + '\n';
    return std::move(made_);
  }

 private:
  Slice& slice_of(const Task& task) { return slices_[static_cast<std::size_t>(&task - recording_.tasks.data())]; }

  void add_slice(const Task& task) {
    if (!task.start && !task.finish) return;
    const auto at = [&](const Moment& moment) {
      return made_.is_timed ? moment.time->time_since_epoch().count() : static_cast<std::int64_t>(moment.order);
    };
    const Moment& first = task.start ? *task.start : *task.finish;
    const Moment& last = task.finish ? *task.finish : *task.start;
    shown_.push_back(&(slice_of(task) = {&task, first.core, at(first), std::max(at(last), at(first) + 1)}));
    cores_.insert(first.core);
    made_.tasks = shown_.size();
    made_.cores = cores_.size();
    made_.hung += task.finish ? 0 : 1;
  }

  // A task that logged nothing hands on the arrow of the last of its predecessors to end.
  void add_arrows(const Batch& batch) {
    std::map<Position, Slice*> shown;
    std::map<Position, const Slice*> due;  // the tasks to visit, each with the slice that stands for it
    for (const auto [position, task] : batch.tasks) {
      if (Slice& slice = slice_of(*task); slice.task != nullptr) due[position] = shown[position] = &slice;
    }
    for (const auto& [position, source] : due) {  // it grows, but only ahead of this place
      if (const auto own = shown.find(position); own != shown.end()) take_order(*own->second);
      for (const Position successor : batch.graph->successors(position)) {
        if (const auto target = shown.find(successor); target != shown.end()) {
          target->second->predecessors.push_back(source);
        } else if (const Slice*& latest = due[successor]; latest == nullptr || latest->end < source->end) {
          latest = source;
        }
      }
    }
  }

  // Once all predecessors are known. The lines of different threads are not always in the order of their events.
  void take_order(Slice& slice) {
    std::ranges::sort(slice.predecessors);
    slice.predecessors.erase(std::unique(slice.predecessors.begin(), slice.predecessors.end()),
                             slice.predecessors.end());
    made_.arrows += slice.predecessors.size();
    if (!made_.is_timed) slice.wait_for_predecessors();
  }

  // A core is sent its next task while one still runs, and slices of one lane must not overlap.
  // A hung task then lasts until its core is used again, or to the end.
  void separate_slices() {
    std::ranges::stable_sort(shown_, {}, &Slice::begin);
    std::map<std::int64_t, Slice*> last_on_core;
    std::int64_t end = INT64_MIN;
    const auto stretch_if_hung = [](Slice& slice, std::int64_t until) {
      if (!slice.task->finish) slice.end = until;
    };
    for (Slice* slice : shown_) {
      if (!made_.is_timed) slice->wait_for_predecessors();
      if (Slice* previous = std::exchange(last_on_core[slice->core], slice)) {
        slice->begin_no_earlier_than(previous->end);
        stretch_if_hung(*previous, slice->begin);
      }
      end = std::max(end, slice->end);
    }
    for (const auto& [core, slice] : last_on_core) stretch_if_hung(*slice, end);
    if (!shown_.empty()) origin_ = shown_.front()->begin;
  }

  // Perfetto gives thread 0 a meaning of its own.
  static void write_lane(JsonWriter& json, std::int64_t core) {
    json.field("pid", 1).field("tid", static_cast<std::uint32_t>(core) + 1);
  }

  static void write_name(JsonWriter& json, std::string_view kind, std::int64_t core, std::string_view text) {
    json.object([&] {
      write_lane(json.field("ph", "M").field("name", kind), core);
      json.key("args").object([&] { json.field("name", text); });
    });
  }

  void write_slice(JsonWriter& json, const Slice& slice) const {
    const Task& task = *slice.task;
    json.object([&] {
      json.field("ph", "X").field("name", to_text(task.key) + (task.finish ? "" : " (hung)"));
      write_lane(json.field("cat", task.finish ? "task" : "hung"), slice.core);
      json.field("ts", slice.begin - origin_).field("dur", slice.end - slice.begin);
      json.key("args").object([&] {
        write_identity(json, task, recording_.layout);
        for (const Operand& operand : task.operands) {
          json.field(fmt::format("{} {}", name(operand.direction), operand.index), to_text(operand));
        }
      });
    });
  }

  // Each end lies inside the slice that it binds to.
  void write_arrow(JsonWriter& json, std::size_t id, const Slice& from, const Slice& to) const {
    const auto write_end = [&](std::string_view phase, std::int64_t core, std::int64_t at) {
      json.object([&] {
        json.field("ph", phase).field("name", "dependency").field("cat", "dependency").field("id", id).field("bp", "e");
        write_lane(json.field("ts", at - origin_), core);
      });
    };
    write_end("s", from.core, std::clamp(to.begin - 1, from.begin, from.end - 1));
    write_end("f", to.core, to.begin);
  }

  const Recording& recording_;
  std::vector<Slice> slices_;  // one for each task
  std::vector<Slice*> shown_;
  std::set<std::int64_t> cores_;
  std::int64_t origin_ = 0;
  Timeline made_;
};

}  // namespace

Timeline make_timeline(const Recording& recording, Notes& notes) { return TimelineMaker(recording, notes).finish(); }

}  // namespace datadump::trace
