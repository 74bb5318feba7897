#include "runtime/kernel/trace/races.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <tuple>

#include "runtime/kernel/trace/view_index.hpp"
#include "runtime/support/text.hpp"

namespace datadump::trace {
namespace {

// Why an operand cannot be compared with others. Empty if it can.
std::string_view flaw(const Operand& operand) {
  if (!operand.concrete) return "is not concrete";
  if (operand.range.end <= operand.range.begin) return "has an empty range";
  const std::size_t rank = operand.shape.size();
  if (rank == 0) return "has no shape";
  if (operand.offset.size() != rank || (!operand.raw_shape.empty() && operand.raw_shape.size() != rank)) {
    return "has lists of different lengths";
  }
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (operand.shape[axis] < 0 || operand.offset[axis] < 0) return "has a negative offset or extent";
    if (operand.shape[axis] > INT64_MAX - operand.offset[axis]) return "ends beyond any tensor";
  }
  return {};
}

bool touches_nothing(const Operand& operand) { return std::ranges::count(operand.shape, 0) > 0; }

auto view_of(const Operand& operand) {
  return std::tie(operand.range, operand.direction, operand.offset, operand.shape, operand.raw_shape);
}

std::uint32_t view_hash(const Operand& operand) {
  auto hash = static_cast<std::uint64_t>(operand.direction);
  for (const Extents* list : {&operand.offset, &operand.shape, &operand.raw_shape}) {
    for (const std::int64_t item : *list) hash = (hash + 1) * 0x9E3779B97F4A7C15U + static_cast<std::uint64_t>(item);
  }
  return static_cast<std::uint32_t>(hash * 0x9E3779B97F4A7C15U >> 32);
}

struct Access {
  Range range;
  std::uint32_t hash = 0;
  Position position = 0;
  Race::Side side;
};

void collect_accesses(const PlacedTask& placed, std::vector<Access>& accesses, RaceReport& report) {
  const Task& task = *placed.task;
  ++report.tasks;
  report.operands += task.operands.size();
  if (task.stated_operands && *task.stated_operands != task.operands.size()) {
    report.unchecked.add(fmt::format("{} should have {}, but has {}", title(task),
                                     counted(*task.stated_operands, "operand"), task.operands.size()));
  }
  for (const Operand& operand : task.operands) {
    if (touches_nothing(operand)) continue;
    if (const std::string_view reason = flaw(operand); reason.empty()) {
      accesses.push_back({operand.range, view_hash(operand), placed.position, {&task, &operand}});
    } else {
      report.unchecked.add(fmt::format("{} {} of {} {}", name(operand.direction), operand.index, title(task), reason));
    }
  }
}

using Mask = ViewIndex::Mask;
constexpr std::size_t kMaskWidth = std::numeric_limits<Mask>::digits;

// The positions from `low` to `high`. At first it has none.
struct Window {
  Position low = std::numeric_limits<Position>::max();
  Position high = 0;

  void cover(Window other) { *this = {std::min(low, other.low), std::max(high, other.high)}; }
};

struct Write {
  const Access* access = nullptr;
  Position position = 0;
  Window window;  // of the accesses to compare it with
  std::size_t series = 0;
};

// Which of up to 64 writes each task is ordered with, a bit for each write.
class OrderMasks {
 public:
  // No path between two tasks leaves the positions between them, so only those of `window` are visited.
  void compute(const TaskGraph& graph, std::span<const Write> writes, Window window) {
    low_ = window.low;
    after_.assign(window.high - low_ + 1, 0);
    for (std::size_t bit = 0; bit < writes.size(); ++bit) after_[writes[bit].position - low_] |= Mask{1} << bit;
    before_ = after_;
    const auto for_successors = [&](Position task, Position last, const auto& visit) {
      for (const Position successor : graph.successors(task)) {
        if (successor > last) break;
        visit(successor - low_);
      }
    };
    for (Position task = writes.front().position; task < window.high; ++task) {
      const Mask mask = after_[task - low_];
      if (mask != 0) for_successors(task, window.high, [&](Position at) { after_[at] |= mask; });
    }
    for (Position task = writes.back().position; task-- > low_;) {
      for_successors(task, writes.back().position, [&](Position at) { before_[task - low_] |= before_[at]; });
    }
  }

  [[nodiscard]] Mask of(Position task) const { return after_[task - low_] | before_[task - low_]; }

 private:
  Position low_ = 0;
  std::vector<Mask> after_;
  std::vector<Mask> before_;
};

// The accesses of one stage, as series: those of one view and one direction, by position.
class Stage {
 public:
  Stage(const TaskGraph& graph, std::span<Access> accesses)
      : graph_(graph), series_(series_in(accesses)), index_(views_of(series_)) {}

  // Order is transitive. So a series of writes is free of races if each is ordered with all that overlaps it between
  // the write before and the write after. Only a series that fails this is compared with everything.
  void find_races(std::size_t limit, RaceReport& report) {
    std::vector<Write> writes = writes_with_neighbours();
    std::vector<bool> is_suspect(series_.size());
    for_unordered_pairs(writes, [&](const Write& write, const Access& /*other*/) {
      is_suspect[write.series] = true;
      return Next::write;
    });

    std::erase_if(writes, [&](const Write& write) { return !is_suspect[write.series]; });
    for (Write& write : writes) write.window = {0, graph_.size()};
    for_unordered_pairs(writes, [&](const Write& write, const Access& other) {
      Race race{write.access->side, other.side, *overlap_of(*write.access->side.operand, *other.side.operand)};
      if (race.second.task->key < race.first.task->key) {
        if (race.kind() == RaceKind::write_write) return Next::pair;  // two writes meet twice
        std::swap(race.first, race.second);
      }
      report.stopped = report.races.size() == limit;
      if (!report.stopped) report.races.push_back(race);
      return report.stopped ? Next::none : Next::pair;
    });
  }

 private:
  using Series = std::span<const Access>;
  enum class Next { pair, write, none };

  // Accesses that overlap some of a block of writes.
  struct Meeting {
    Series accesses;
    Mask writes = 0;
  };

  // If two views have the same hash, their series are only cut into more pieces.
  static std::vector<Series> series_in(std::span<Access> accesses) {
    std::ranges::sort(accesses, {}, [](const Access& each) {
      return std::tuple(each.range.begin, each.range.end, each.hash, each.position);
    });
    std::vector<Series> all;
    for (auto first = accesses.begin(); first != accesses.end();) {
      const auto last = std::find_if(first + 1, accesses.end(), [&](const Access& each) {
        return each.range != first->range || view_of(*each.side.operand) != view_of(*first->side.operand);
      });
      all.emplace_back(std::exchange(first, last), last);
    }
    return all;
  }

  static std::vector<const Operand*> views_of(const std::vector<Series>& all) {
    std::vector<const Operand*> views;
    views.reserve(all.size());
    for (const Series series : all) views.push_back(series.front().side.operand);
    return views;
  }

  // By position, so that the windows of a block are close together.
  [[nodiscard]] std::vector<Write> writes_with_neighbours() const {
    std::vector<Write> writes;
    for (std::size_t index = 0; index < series_.size(); ++index) {
      const Series series = series_[index];
      if (series.front().side.operand->direction != Direction::output) continue;
      for (std::size_t at = 0; at < series.size(); ++at) {
        const Window window{at > 0 ? series[at - 1].position : 0,
                            at + 1 < series.size() ? series[at + 1].position : graph_.size()};
        writes.push_back({&series[at], series[at].position, window, index});
      }
    }
    std::ranges::sort(writes, {}, &Write::position);
    return writes;
  }

  // Visits at least the pairs within each write's window that overlap and are not ordered.
  void for_unordered_pairs(std::span<const Write> writes, const auto& visit) {
    for (std::size_t first = 0; first < writes.size(); first += kMaskWidth) {
      const auto block = writes.subspan(first, std::min(kMaskWidth, writes.size() - first));
      Mask wanted = ~Mask{0};
      for (const auto& [accesses, overlapping] : meetings_of(block)) {
        for (const Access& other : accesses) {
          for (Mask open = wanted & overlapping & ~order_.of(other.position); open != 0; open &= open - 1) {
            const int bit = std::countr_zero(open);
            const Next next = visit(block[bit], other);
            if (next == Next::none) return;
            if (next == Next::write) wanted &= ~(Mask{1} << bit);
          }
        }
      }
    }
  }

  // Those whose order is in doubt. Also makes order_ ready for them.
  std::vector<Meeting> meetings_of(std::span<const Write> block) {
    std::vector<const Operand*> views;
    for (const Write& write : block) views.push_back(write.access->side.operand);
    std::vector<Meeting> meetings;
    Window all{block.front().position, block.back().position};
    index_.find(views, [&](std::size_t series, Mask overlapping) {
      Window window;
      for (Mask rest = overlapping; rest != 0; rest &= rest - 1) window.cover(block[std::countr_zero(rest)].window);
      const Series accesses(std::ranges::lower_bound(series_[series], window.low, {}, &Access::position),
                            std::ranges::upper_bound(series_[series], window.high, {}, &Access::position));
      const auto is_next_to_write = [&](const Access& other) {
        const auto [earlier, later] = std::minmax(other.position, block[std::countr_zero(overlapping)].position);
        return earlier == later || std::ranges::binary_search(graph_.successors(earlier), later);
      };
      if (accesses.empty() || (std::has_single_bit(overlapping) && std::ranges::all_of(accesses, is_next_to_write))) {
        return;
      }
      meetings.push_back({accesses, overlapping});
      all.cover({accesses.front().position, accesses.back().position});
    });
    if (!meetings.empty()) order_.compute(graph_, block, all);
    return meetings;
  }

  const TaskGraph& graph_;
  std::vector<Series> series_;
  ViewIndex index_;
  OrderMasks order_;
};

}  // namespace

RaceKind Race::kind() const {
  return first.operand->direction == second.operand->direction ? RaceKind::write_write : RaceKind::read_write;
}

Operand Race::common() const {
  const Operand& a = *first.operand;
  const Operand& b = *second.operand;
  Operand both{.range = {std::max(a.range.begin, b.range.begin), std::min(a.range.end, b.range.end)}};
  for (std::size_t axis = 0; overlap == Overlap::elements && axis < a.shape.size(); ++axis) {
    both.offset.push_back(std::max(a.offset[axis], b.offset[axis]));
    both.shape.push_back(std::min(a.end_along(axis), b.end_along(axis)) - both.offset.back());
  }
  return both;
}

RaceReport find_races(std::span<const Batch> batches, std::size_t limit) {
  RaceReport report;
  std::vector<Access> accesses;
  for (const auto& [graph, tasks] : batches) {
    for (auto task = tasks.begin(); task != tasks.end();) {
      const auto first = task;
      accesses.clear();
      for (; task != tasks.end() && graph->stage(task->position) == graph->stage(first->position); ++task) {
        collect_accesses(*task, accesses, report);
      }
      if (task - first > 1 && !accesses.empty() && !report.stopped) Stage(*graph, accesses).find_races(limit, report);
    }
  }
  std::ranges::sort(report.races, {}, [](const Race& race) {
    const auto& [first, second, overlap] = race;
    return std::tuple(first.task->key.device_task, first.task->launch, first.task->key, first.operand->direction,
                      first.operand->index, second.task->key, second.operand->direction, second.operand->index);
  });
  return report;
}

}  // namespace datadump::trace
