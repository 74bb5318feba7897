#include "runtime/executor/selection.hpp"

#include <algorithm>
#include <unordered_map>

#include "runtime/support/text.hpp"

namespace datadump::executor {
namespace {

// People copy names from file names, where some characters have become '_', and they mistake the case.
std::string loose_spelling(std::string_view name) {
  std::string loose = ascii_lowercase(trimmed(name));
  std::ranges::replace_if(
      loose, [](char byte) { return byte == ' ' || byte == '.' || byte == '/' || byte == '\\'; }, '_');
  return loose;
}

// The names of one kind that a run has met.
class MetNames {
 public:
  void add(std::string_view name) {
    if (exact_.insert(name).second) by_loose_spelling_.emplace(loose_spelling(name), name);
  }

  void check(std::string_view key, std::string_view name, std::vector<std::string>& complaints) const {
    if (exact_.contains(name)) return;
    const auto near = by_loose_spelling_.find(loose_spelling(name));
    complaints.push_back(
        fmt::format("{} '{}' matched no operator that ran{}", key, name,
                    near == by_loose_spelling_.end() ? "" : fmt::format("; did you mean '{}'?", near->second)));
  }

 private:
  std::unordered_set<std::string_view> exact_;
  std::unordered_map<std::string, std::string_view> by_loose_spelling_;
};

}  // namespace

RangeTracker::RangeTracker(std::span<const Range> ranges) {
  for (const Range& range : ranges) ranges_.push_back({&range});
}

void RangeTracker::start_step() {
  for (Tracked& each : ranges_) each.state = State::idle;
  open_ = closed_ = 0;
}

bool RangeTracker::advance_all(std::string_view name) {
  open_ = closed_ = 0;
  for (Tracked& each : ranges_) {
    const bool begins = name == each.range->begin;
    const bool ends = name == each.range->end;
    switch (each.state) {
      case State::idle:
        if (begins) each.state = ends ? State::closed : State::open;
        if (!begins && ends) each.state = State::dead;
        each.ever_opened |= begins;
        each.ever_reversed |= !begins && ends;
        break;
      case State::open: each.state = ends ? State::closed : State::open; break;
      case State::closed: each.state = begins ? State::dead : ends ? State::closed : State::idle; break;
      case State::dead: break;
    }
    each.ever_closed |= each.state == State::closed;
    open_ += each.state == State::open ? 1 : 0;
    closed_ += each.state == State::closed ? 1 : 0;
  }
  return open_ + closed_ > 0;
}

std::vector<std::string> RangeTracker::complaints() const {
  std::vector<std::string> sentences;
  for (const Tracked& each : ranges_) {
    if (each.ever_closed) continue;
    sentences.push_back(fmt::format("opname_range '{}' to '{}' {}", each.range->begin, each.range->end,
                                    each.ever_opened     ? "lasted to the end of each step: its end did not run"
                                    : each.ever_reversed ? "matched nothing: its end ran before any begin"
                                                         : "matched nothing: its begin did not run"));
  }
  return sentences;
}

Selection::Selection(const Config& config, const Model& model) : config_(config), model_name_(model.name) {
  const auto named = [&](const std::string& name) { return name.empty() ? nullptr : config.entry_for(name); };
  const Entry* const for_all = config.entry_for(std::nullopt);
  const Entry* const for_om = named(model.om_name);
  const Entry* const for_model = named(model.name);
  const Entry* const for_graph = named(model.graph_name);
  directory_name_ = for_om != nullptr ? model.om_name : model.name;
  for (const Entry* entry : {for_all, for_om, for_model, for_graph}) {
    if (entry != nullptr && std::ranges::count(entries_, entry) == 0) entries_.push_back(entry);
  }

  for (const Entry* entry : {for_om, for_model}) {
    if (entry != nullptr && ranges_.empty()) ranges_ = entry->ranges;
  }
  for (const auto& [begin, end] : ranges_) range_bounds_.insert({begin, end});

  // The entry for every model hides all others, and the one for the offline model hides the other two.
  const Entry* const sole = for_all != nullptr ? for_all : for_om;
  for (const Entry* entry : sole != nullptr ? std::vector{sole} : entries_) {
    if (!entry->layers) {
      lists_all_ |= entry == for_all || (ranges_.empty() && entry->ranges.empty());
      continue;
    }
    for (const std::string& layer : *entry->layers) {
      if (layers_.insert(layer).second) layer_list_.emplace_back(layer);
    }
  }
  if (config.watches()) watched_.insert(for_all->watched.begin(), for_all->watched.end());
}

Choice Selection::choose(const Operator& op) const {
  const auto is_listed = [&](const std::string& name) { return lists_all_ || layers_.contains(name); };
  if (!watched_.empty()) {
    const bool watched = watched_.contains(op.name);
    return {.watched = watched, .triggers_watcher = !watched && op.role != Role::collective && is_listed(op.name)};
  }
  return {.listed = is_listed(op.name) || std::ranges::any_of(op.original_names, is_listed),
          .bounds_range = range_bounds_.contains(op.name)};
}

std::vector<Position> Selection::blacklisted(const Operator& op) const {
  std::vector<Position> positions;
  const auto gather = [&](const std::vector<Exclusion>& blacklist, const std::string& name) {
    for (const Exclusion& each : blacklist) {
      if (each.name == name) positions.insert(positions.end(), each.positions.begin(), each.positions.end());
    }
  };
  for (const Entry* entry : entries_) {
    if (op.role == Role::single && entry->model_name) continue;
    gather(entry->type_blacklist, op.type);
    gather(entry->name_blacklist, op.name);
  }
  return positions;
}

std::vector<std::string> Selection::unmatched(std::span<const Operator* const> launched) const {
  MetNames names;
  MetNames with_original_names;
  MetNames types;
  for (const Operator* op : launched) {
    names.add(op->name);
    types.add(op->type);
    with_original_names.add(op->name);
    for (const std::string& name : op->original_names) with_original_names.add(name);
  }

  std::vector<std::string> complaints;
  for (const Entry& entry : config_.entries) {
    if (std::ranges::count(entries_, &entry) == 0) {
      complaints.push_back(fmt::format("model_name '{}' did not match the model '{}'", *entry.model_name, model_name_));
      continue;
    }
    if (!entry.ranges.empty() && entry.ranges.data() != ranges_.data()) {
      complaints.push_back(
          fmt::format("the opname_range of '{}' was not used: a model has only the ranges under its "
                      "offline model's name, or else those under its own",
                      entry.model_name.value_or("")));
    }
    for (const std::string& name : entry.watched) names.check("watcher_nodes", name, complaints);
    for (const Exclusion& each : entry.type_blacklist) types.check("optype_blacklist", each.name, complaints);
    for (const Exclusion& each : entry.name_blacklist) names.check("opname_blacklist", each.name, complaints);
  }
  for (const std::string_view layer : layer_list_) {
    (watched_.empty() ? with_original_names : names).check("layer", layer, complaints);
  }
  return complaints;
}

}  // namespace datadump::executor
