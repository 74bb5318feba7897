// pair_stretches, which pairs.hpp declares. A stretch ends at an input of a paired operator, or at a landmark. It
// reaches back from there, in each run, to the outputs that have a partner.

#include <algorithm>
#include <map>

#include "runtime/analysis/measure/types.hpp"
#include "runtime/analysis/pairing/landmarks.hpp"
#include "runtime/analysis/pairing/pairs.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

using store::Dump;
using store::Role;
using store::Tensor;

constexpr std::size_t kLongestWalk = 256;  // it keeps the work linear; errors from further back still arrive

// One run's part of a stretch.
struct Inside {
  std::vector<const Dump*> operators;  // in run order
  std::vector<Operand> starts;

  [[nodiscard]] bool computes() const { return !std::ranges::all_of(operators, &Dump::is_incidental); }
};

struct StandIn {
  Dump dump;
  Stretch stretch;
};

bool is_lone_cast(const Namesake& match) { return match.golden == nullptr && match.dump->is_incidental(); }

void note_types(const BySide<Inside>& inside, Stretch& stretch) {
  std::unordered_set<std::uint64_t> float_counts;
  for (const Inside& side : inside) {
    for (const Dump* dump : side.operators) {
      for (const Tensor& tensor : dump->tensors) {
        const DataType type = rounding_type(*dump, tensor);
        if (rounding_unit(type) > rounding_unit(stretch.coarsest)) stretch.coarsest = type;
        if (rounding_unit(type) > 0) float_counts.insert(element_count(tensor.geometry.shape).value_or(0));
        if (holds_levels(*dump, tensor)) stretch.levels.push_back(&tensor);
      }
    }
  }
  stretch.is_quantised = !stretch.levels.empty();
  const auto is_unpacked = [&](const Tensor* each) {
    return float_counts.contains(element_count(each->geometry.shape).value_or(0));
  };
  if (!std::ranges::all_of(stretch.levels, is_unpacked)) stretch.levels.clear();
}

// For one model on one device.
class StretchFinder {
 public:
  // `numbers` are its places in the lists of `pairs`. Stand-ins are added to `added`, by the operator that they
  // precede.
  using Added = std::multimap<std::size_t, PairedOperator>;
  StretchFinder(Pairs& pairs, std::vector<std::size_t> numbers, Added& added)
      : pairs_(pairs),
        numbers_(std::move(numbers)),
        added_(added),
        tracks_{{{&pairs.dataflow}, {&pairs.golden_dataflow}}} {
    std::unordered_set<std::string_view> steps;
    for (const std::size_t number : numbers_) {
      const Namesake& match = pairs.matches[number];
      tracks_[kActual].dumps.push_back(match.dump);
      steps.insert(pairs.namesakes.key_of(match.dump->place));
      for (const Pair& pair : pairs.operators[number].pairs) {
        if (pair.actual.tensor == nullptr || pair.golden.tensor == nullptr || is_lone_cast(match)) continue;
        if (pair.actual.tensor->role == Role::output) link(pair.actual, pair.golden);
      }
    }
    std::ranges::copy_if(pairs.golden_dataflow.order(), std::back_inserter(tracks_[kGolden].dumps),
                         [&](const Dump* dump) { return steps.contains(pairs.namesakes.key_of(dump->place)); });
    for (const Track& track : tracks_) {
      for (const Dump* dump : track.dumps) order_.emplace(dump, order_.size());
    }
  }

  void find() {
    const BySide<std::unordered_set<const Tensor*>> results{results_of(tracks_[kActual]), results_of(tracks_[kGolden])};
    const Landmarks landmarks = find_landmarks(tracks_, results, pairs_.namesakes);
    for (const std::size_t number : numbers_) {
      end_at_inputs(number);
      const Dump& dump = *pairs_.matches[number].dump;
      for (const Tensor& output : tensors_of(dump, Role::output)) {
        const auto landmark = landmarks.find(&output);
        if (landmark == landmarks.end()) continue;
        const BySide<Operand> end{{{&dump, &output}, landmark->second}};
        if (const Dump* stand_in = add_stand_in(end, end, number + 1)) stand_for(end, *stand_in);
      }
    }
    const auto ours = inside_stretches(kActual, results[kActual]);
    for (const std::size_t number : numbers_) {
      for (Pair& pair : pairs_.operators[number].pairs)
        pair.is_inside_stretch = pair.golden.dump == nullptr && ours.contains(pair.actual.tensor);
    }
    pairs_.golden_inside_stretches.merge(inside_stretches(kGolden, results[kGolden]));
  }

 private:
  void link(const Operand& ours, const Operand& theirs) {
    tracks_[kActual].partners[ours.tensor] = theirs;
    tracks_[kGolden].partners[theirs.tensor] = ours;
  }

  // Later stretches start at the stand-in, and later readers of the same two outputs read it.
  void stand_for(const BySide<Operand>& outputs, const Dump& stand_in) {
    const Operand end{&stand_in, stand_in.tensors.data()};
    stand_ins_[{outputs[kActual].tensor, outputs[kGolden].tensor}] = end;
    if (!tracks_[kActual].partners.contains(outputs[kActual].tensor))
      stand_ins_[{outputs[kActual].tensor, nullptr}] = end;
    tracks_[kGolden].partners.try_emplace(outputs[kGolden].tensor, end);
  }

  void end_at_inputs(std::size_t number) {
    const Dump& reader = *pairs_.matches[number].dump;
    std::vector<Edge> edges(pairs_.dataflow.edges_into(reader).begin(), pairs_.dataflow.edges_into(reader).end());
    bool has_changed = false;
    const auto read_from = [&](const Tensor* ours, const Tensor* theirs, Edge& edge) {
      const auto found = stand_ins_.find({ours, theirs});
      if (found != stand_ins_.end()) edge.source = found->second, has_changed = true;
      return found != stand_ins_.end();
    };
    for (const Pair& pair : pairs_.operators[number].pairs) {
      if (pair.actual.tensor == nullptr || pair.actual.tensor->role != Role::input) continue;
      auto edge = std::ranges::lower_bound(edges, pair.actual.tensor, {}, &Edge::input);
      const bool has_edge = edge != edges.end() && edge->input == pair.actual.tensor;
      const Operand ours = has_edge ? edge->source : Operand();
      if (pair.golden.tensor == nullptr || pair.golden.tensor->role != Role::input) {
        if (has_edge) read_from(ours.tensor, nullptr, *edge);
        continue;
      }
      const Edge* their_edge = pairs_.golden_dataflow.edge_into(*pair.golden.dump, *pair.golden.tensor);
      const Operand theirs = their_edge != nullptr ? their_edge->source : Operand();
      if (has_edge && theirs.dump != nullptr && read_from(ours.tensor, theirs.tensor, *edge)) continue;
      if ((!has_edge && may_have_lost_source(pair.actual)) ||
          (their_edge == nullptr && may_have_lost_source(pair.golden)))
        continue;
      const Dump* stand_in = add_stand_in({pair.actual, pair.golden}, {ours, theirs}, number);
      if (stand_in == nullptr) {
        if (has_edge) read_from(ours.tensor, nullptr, *edge);
        continue;
      }
      if (has_edge && their_edge != nullptr && edge->is_same_order && their_edge->is_same_order)
        stand_for({ours, theirs}, *stand_in);
      if (!has_edge) edge = edges.insert(edge, Edge());
      *edge = {.source = {stand_in, stand_in->tensors.data()},
               .input = pair.actual.tensor,
               .is_direct = true,
               .is_same_order = true};
      has_changed = true;
    }
    if (has_changed) pairs_.dataflow.set_edges(reader, std::move(edges));
  }

  // For an input without an edge. Only a capture can tell that no operator wrote it.
  static bool may_have_lost_source(const Operand& input) {
    return !input.dump->call || input.dump->call->producer_of(input.tensor->index) != nullptr;
  }

  [[nodiscard]] Inside inside_of(Side side, const Operand& source) const {
    Inside inside;
    std::unordered_set<const void*> seen;
    std::vector<Operand> open{source};
    for (std::size_t i = 0; i < open.size() && inside.operators.size() < kLongestWalk; ++i) {
      const Operand next = open[i];
      if (next.dump == nullptr) continue;
      if (tracks_[side].partners.contains(next.tensor) || !order_.contains(next.dump)) {  // or it is a stand-in
        if (seen.insert(next.tensor).second) inside.starts.push_back(next);
      } else if (const auto stand_in = stand_ins_.find({next.tensor, nullptr}); stand_in != stand_ins_.end()) {
        open.push_back(stand_in->second);
      } else if (seen.insert(next.dump).second) {
        inside.operators.push_back(next.dump);
        for (const Edge& edge : tracks_[side].dataflow->edges_into(*next.dump)) open.push_back(edge.source);
      }
    }
    std::ranges::sort(inside.operators, {}, [&](const Dump* dump) { return order_.at(dump); });
    return inside;
  }

  [[nodiscard]] Stretch stretch_of(const BySide<Inside>& inside) const {
    const std::vector<const Dump*>& ours = inside[kActual].operators;
    Stretch stretch{.first = ours.empty() ? nullptr : ours.front(), .length = ours.size()};
    note_types(inside, stretch);
    for (const Side side : {kActual, kGolden}) {
      for (const Dump* dump : inside[side].operators) {
        if (!dump->is_incidental() && !pairs_.released.contains(dump))
          (side == kActual ? stretch.only_actual : stretch.only_golden).push_back(dump);
      }
    }
    return stretch;
  }

  // The likeliest fault: the last operator that only the run has, or else that it lacks, or else the first that
  // differs.
  static const Dump& namesake_of(const Stretch& stretch, const BySide<Inside>& inside) {
    if (!stretch.only_actual.empty()) return *stretch.only_actual.back();
    if (!stretch.only_golden.empty()) return *stretch.only_golden.back();
    const auto& operators = inside[inside[kActual].computes() ? kActual : kGolden].operators;
    return **std::ranges::find_if_not(operators, &Dump::is_incidental);
  }

  // `end` is the pair to be compared, and `sources` are the outputs that it is, or reads. Null if there is no stretch.
  const Dump* add_stand_in(const BySide<Operand>& end, const BySide<Operand>& sources, std::size_t before) {
    if (is_settled(kActual, sources[kActual]) && is_settled(kGolden, sources[kGolden])) return nullptr;
    const BySide<Inside> inside{inside_of(kActual, sources[kActual]), inside_of(kGolden, sources[kGolden])};
    for (const Operand& source : sources) compared_.insert(source.tensor);
    if (!inside[kActual].computes() && !inside[kGolden].computes()) return nullptr;
    pair_given_inputs(inside);

    const auto stand_in = std::make_shared<StandIn>(StandIn{{}, stretch_of(inside)});
    pairs_.keep_alive.push_back(stand_in);
    stand_in->stretch.end = end[kActual];
    const Dump& named = namesake_of(stand_in->stretch, inside);
    const Dump& near = *end[kActual].dump;
    Dump& dump = stand_in->dump = {.kind = near.kind,
                                   .file = near.file,
                                   .name = named.name,
                                   .place = near.place,
                                   .op_type = named.op_type,
                                   .op_name = named.op_name,
                                   .time_us = near.time_us,
                                   .position = named.place == near.place ? named.position : near.position,
                                   .tensors = {*end[kActual].tensor}};
    dump.tensors[0].role = Role::output;
    // A module may return a view of it, whose shape is the same in both runs.
    if (const Shape& shape = end[kGolden].tensor->geometry.shape;
        near.call && element_count(shape) == element_count(dump.tensors[0].geometry.shape))
      dump.tensors[0].geometry = end[kGolden].tensor->geometry;
    dump.tensors[0].index = sources[kActual].dump == &named ? sources[kActual].tensor->index : 0;
    const auto is_random = [](const Dump* each) { return each->is_call_of(CallKind::random); };
    const bool draws = std::ranges::any_of(inside[kActual].operators, is_random) ||
                       std::ranges::any_of(inside[kGolden].operators, is_random);
    if (named.call) dump.set_call({draws ? CallKind::random : CallKind::compute, named.call->source});

    pairs_.dataflow.set_edges(dump, edges_into(inside, sources[kActual], near));
    Pair pair{.actual = {&dump, dump.tensors.data()}, .golden = end[kGolden], .stretch = &stand_in->stretch};
    pair.origin.emplace().shape = end[kGolden].tensor->geometry.shape;  // this lets it be compared in another shape
    added_.emplace(before, PairedOperator{.pairs = {std::move(pair)}});
    return &dump;
  }

  [[nodiscard]] bool is_settled(Side side, const Operand& source) const {
    return source.dump == nullptr || tracks_[side].partners.contains(source.tensor);
  }

  // The golden starts are needed where a kernel was launched past the dispatcher.
  [[nodiscard]] std::vector<Edge> edges_into(const BySide<Inside>& inside, const Operand& source,
                                             const Dump& near) const {
    std::vector<Edge> edges;
    const auto add = [&](const Operand& output) {
      const auto number = order_.find(output.dump);
      if (output.dump == nullptr || (number != order_.end() && number->second > order_.at(&near))) return;
      if (output.dump == &near && output.tensor != source.tensor) return;
      if (std::ranges::none_of(edges, [&](const Edge& edge) { return edge.source.tensor == output.tensor; }))
        edges.push_back({.source = output});
    };
    add(source);
    for (const Operand& start : inside[kActual].starts) add(start);
    for (const Operand& start : inside[kGolden].starts) {
      if (const auto ours = tracks_[kGolden].partners.find(start.tensor); ours != tracks_[kGolden].partners.end())
        add(ours->second);
    }
    return edges;
  }

  // A stretch at the start of the model reads what that was given. It pairs if each side has one such of a shape.
  void pair_given_inputs(const BySide<Inside>& inside) {
    std::map<Shape, BySide<std::vector<Operand>>> given;
    for (const Side side : {kActual, kGolden}) {
      for (const Dump* dump : inside[side].operators) {
        if (!inside[side].starts.empty() || !dump->call || !dump->call->producers.empty()) continue;
        for (const Tensor& input : tensors_of(*dump, Role::input)) {
          if (dump->name_of(input).empty()) given[input.geometry.shape][side].push_back({dump, &input});
        }
      }
    }
    for (const auto& [shape, inputs] : given) {
      if (inputs[kActual].size() != 1 || inputs[kGolden].size() != 1) continue;
      for (Pair& pair : pairs_.operators[numbers_[order_.at(inputs[kActual][0].dump)]].pairs) {
        if (pair.actual.tensor == inputs[kActual][0].tensor && pair.golden.dump == nullptr)
          pair.golden = inputs[kGolden][0];
      }
    }
  }

  // The tensors of each operator that leads to the end of a stretch, or to nothing at all. A result is none of them.
  [[nodiscard]] std::unordered_set<const Tensor*> inside_stretches(
      Side side, const std::unordered_set<const Tensor*>& results) const {
    const Track& track = tracks_[side];
    std::unordered_set<const Tensor*> inside, read, covered;
    const auto is_covered = [&](const Tensor& output) {
      if (compared_.contains(&output) || covered.contains(&output)) return true;
      return !read.contains(&output) && !results.contains(&output) && !track.partners.contains(&output);
    };
    for (std::size_t i = track.dumps.size(); i-- > 0;) {
      const Dump& dump = *track.dumps[i];
      const std::span<const Tensor> outputs = tensors_of(dump, Role::output);
      const auto is_open = [&](const Tensor& output) {
        return !is_covered(output) && !track.partners.contains(&output);
      };
      const auto leads_on = [&](const Tensor& output) {
        return compared_.contains(&output) || covered.contains(&output);
      };
      const bool is_inside =
          std::ranges::any_of(outputs, leads_on) || (!outputs.empty() && std::ranges::all_of(outputs, is_covered));
      const bool is_paired = std::ranges::any_of(outputs, [&](const Tensor& output) {
        const auto partner = track.partners.find(&output);
        return partner != track.partners.end() && order_.contains(partner->second.dump);
      });
      for (const Edge& edge : track.dataflow->edges_into(dump))
        (is_inside && !is_paired ? covered : read).insert(edge.source.tensor);
      if (!is_inside || is_paired) continue;
      for (const Tensor& tensor : dump.tensors) {
        if (tensor.problem.empty() && (tensor.role != Role::output || !is_open(tensor))) inside.insert(&tensor);
      }
    }
    return inside;
  }

  Pairs& pairs_;
  const std::vector<std::size_t> numbers_;
  Added& added_;
  BySide<Track> tracks_;
  std::unordered_map<const Dump*, std::size_t> order_;  // the run's dumps, and then the golden ones
  // By the two outputs that one stands for; and, if ours has no partner, by that alone.
  std::map<std::pair<const Tensor*, const Tensor*>, Operand> stand_ins_;
  std::unordered_set<const Tensor*> compared_;  // outputs of both runs, where they are read or as landmarks
};

// Whether either run computes an output that has no partner.
bool has_lone_work(const Pairs& pairs) {
  std::unordered_set<const Tensor*> partners;
  for (std::size_t i = 0; i < pairs.operators.size(); ++i) {
    for (const Pair& pair : pairs.operators[i].pairs) {
      if (pair.actual.tensor == nullptr || pair.actual.tensor->role != Role::output) continue;
      if (pair.golden.tensor == nullptr && !pair.actual.dump->is_incidental()) return true;
      if (!is_lone_cast(pairs.matches[i])) partners.insert(pair.golden.tensor);
    }
  }
  return std::ranges::any_of(pairs.golden_dataflow.order(), [&](const Dump* dump) {
    const auto is_alone = [&](const Tensor& output) { return !partners.contains(&output); };
    return !dump->is_incidental() && std::ranges::any_of(tensors_of(*dump, Role::output), is_alone);
  });
}

}  // namespace

void pair_stretches(Pairs& pairs) {
  if (pairs.golden_dataflow.order().empty() || !has_lone_work(pairs)) return;
  std::map<Series, std::vector<std::size_t>> devices;
  for (std::size_t i = 0; i < pairs.matches.size(); ++i) devices[series_of(*pairs.matches[i].dump->place)].push_back(i);
  StretchFinder::Added added;
  for (auto& [device, numbers] : devices) StretchFinder(pairs, std::move(numbers), added).find();
  if (added.empty()) return;
  pairs.notes.push_back(fmt::format("operators that only one run has are judged where the runs meet again, in {}",
                                    counted(added.size(), "place")));

  std::vector<PairedOperator> operators;
  std::vector<const Dump*> order;
  for (std::size_t i = 0; i <= pairs.operators.size(); ++i) {
    for (auto [each, end] = added.equal_range(i); each != end; ++each)
      order.push_back(operators.emplace_back(std::move(each->second)).pairs[0].actual.dump);
    if (i == pairs.operators.size()) break;
    order.push_back(pairs.matches[i].dump);
    operators.push_back(std::move(pairs.operators[i]));
  }
  pairs.operators = std::move(operators);
  pairs.dataflow.set_order(std::move(order));
}

}  // namespace datadump::analysis
