// Dataflow::carry_over. The other run may have more operators than ours: those that were fused here, or not dumped.
#include <algorithm>

#include "runtime/analysis/dataflow/dataflow.hpp"
#include "runtime/analysis/dataflow/task_sequence.hpp"

namespace datadump::analysis {
namespace {

// It keeps the work linear where a long stretch of the other run has no partners. The nearest sources stay.
constexpr std::size_t kMaxCarriedEdges = 64;

// The outputs of ours that an operator of the other run depends on, with none of ours in between.
struct Frontier {
  std::vector<Edge> edges;
  bool is_known = false;  // if so and there are no edges, the operator has no inputs

  void settle() {
    if (edges.size() < 2) return;
    std::ranges::stable_sort(edges, {}, &Edge::skipped);
    std::unordered_set<const store::Tensor*> seen;
    std::erase_if(edges, [&](const Edge& edge) { return !seen.insert(edge.source.tensor).second; });
  }
};

}  // namespace

void Dataflow::carry_over(const Dataflow& other, const Partners& partners) {
  // One step of the other run may serve several of ours, so each of ours has its own way back.
  struct Step {
    std::vector<const store::Dump*> dumps;
    Partners ours_by_theirs;
    std::unordered_set<const store::Place*> their_steps;
  };
  std::unordered_map<const store::Place*, Step> steps;
  for (const store::Dump* dump : order_) {
    if (steps_with_inputs_.contains(dump->place)) continue;
    Step& step = steps[dump->place];
    step.dumps.push_back(dump);
    for (const store::Tensor& output : dump->tensors) {
      const auto partner = partners.find(&output);
      if (partner == partners.end() || partner->second.tensor == nullptr) continue;
      step.ours_by_theirs[partner->second.tensor] = {dump, &output};
      step.their_steps.insert(partner->second.dump->place);
    }
  }
  std::unordered_map<const store::Place*, std::vector<const store::Dump*>> their_dumps;
  for (const store::Dump* dump : other.order_) their_dumps[dump->place].push_back(dump);

  for (const auto& [place, step] : steps) {
    std::unordered_map<const store::Dump*, Frontier> frontiers;
    for (const store::Place* their_step : step.their_steps) {
      for (const store::Dump* theirs : their_dumps[their_step]) {
        Frontier own{{}, other.knows_inputs_of(*theirs) && !has_inputs(*theirs)};
        for (const Edge& edge : other.edges_into(*theirs)) {
          if (const auto ours = step.ours_by_theirs.find(edge.source.tensor); ours != step.ours_by_theirs.end()) {
            own.edges.push_back({.source = ours->second, .skipped = edge.skipped});
            continue;
          }
          const std::vector<Edge>& further = frontiers[edge.source.dump].edges;
          for (const Edge& each : std::span(further).first(std::min(further.size(), kMaxCarriedEdges)))
            own.edges.push_back({.source = each.source, .skipped = each.skipped + edge.skipped + 1});
          own.is_known = false;
        }
        own.settle();
        frontiers[theirs] = std::move(own);
      }
    }

    const TaskSequence tasks(step.dumps);
    std::unordered_map<const store::Tensor*, Operand> latest;  // of ours, by its partner
    for (const store::Dump* dump : step.dumps) {
      Frontier own;
      std::unordered_set<const store::Dump*> counterparts;
      for (const store::Tensor& output : dump->tensors) {
        const auto partner = partners.find(&output);
        if (partner == partners.end() || partner->second.tensor == nullptr) continue;
        // Two of ours with one partner are a value and its conversion.
        const Operand same = std::exchange(latest[partner->second.tensor], {dump, &output});
        if (same.dump != nullptr) {
          own.edges.push_back({.source = same});
        } else if (counterparts.insert(partner->second.dump).second) {
          const Frontier& theirs = frontiers[partner->second.dump];
          own.edges.insert(own.edges.end(), theirs.edges.begin(), theirs.edges.end());
          own.is_known = theirs.is_known;
        }
      }
      std::erase_if(own.edges, [&](const Edge& edge) { return edge.source.dump == dump; });
      own.settle();
      // Without a gap in our tasks, the operators that only the other run has were fused into this one.
      for (Edge& edge : own.edges) {
        if (tasks.has_no_gap(*edge.source.dump, *dump)) edge.skipped = 0;
      }
      if (own.is_known || !own.edges.empty()) edges_.try_emplace(dump, std::move(own.edges));
    }
  }
  sort_topologically();
}

}  // namespace datadump::analysis
