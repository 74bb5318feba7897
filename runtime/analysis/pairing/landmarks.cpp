#include "runtime/analysis/pairing/landmarks.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/analysis/dataflow/contents.hpp"
#include "runtime/analysis/pairing/likeness.hpp"

namespace datadump::analysis {
namespace {

using store::Dump;
using store::Role;
using store::Tensor;

constexpr std::size_t kMostResultsTried = 16;  // of one shape, against each other

bool is_inside(std::string_view module, const Dump& dump) {
  const std::string_view name = dump.op_name;
  if (module.empty()) return dump.scope() != dump_data::kOutsideScope;
  return name.starts_with(module) && name.substr(module.size()).starts_with('.');
}

// A fused optimiser is declared to write the gradient, and as a rule does not.
bool is_left_as_it_was(const Dump& dump, const Tensor& output) {
  return std::ranges::any_of(tensors_of(dump, Role::input), [&](const Tensor& input) {
    if (dump.name_of(input) != dump.name_of(output)) return false;
    return input.hash && output.hash ? input.hash == output.hash : fingerprint_of(input) == fingerprint_of(output);
  });
}

struct Mark {
  Operand output;
  Reading reading = Reading::whole;
};

class LandmarkFinder {
 public:
  LandmarkFinder(const BySide<Track>& tracks, const Namesakes& namesakes) : tracks_(tracks), namesakes_(namesakes) {}

  void pair_returns() {
    std::map<std::tuple<std::string_view, std::string_view, std::uint32_t>, BySide<std::vector<Mark>>> marks;
    for (const Side side : {kActual, kGolden}) {
      const std::unordered_set<const Dump*> own(tracks_[side].dumps.begin(), tracks_[side].dumps.end());
      for (const auto& [declared, source, before] : tracks_[side].dataflow->returns()) {
        // What a module only hands on may have been changed since it was dumped, past the dispatcher.
        if (!own.contains(source.dump) || !(source.dump->gradient_scope() || is_inside(declared->module, *source.dump)))
          continue;
        marks[{step_of(source), namesakes_.wrappers().bare(side, declared->module), declared->producer.input}][side]
            .push_back({source, declared->producer.reading});
      }
    }
    for (const auto& [key, calls] : marks) {
      for (std::size_t i = 0; calls[kActual].size() == calls[kGolden].size() && i < calls[kActual].size(); ++i) {
        const auto& [ours, our_reading] = calls[kActual][i];
        const auto& [theirs, their_reading] = calls[kGolden][i];
        const bool are_whole = our_reading == Reading::whole && their_reading == Reading::whole;
        if (are_whole || (may_pair(ours, theirs) && are_alike(ours, theirs))) add(ours, theirs);
      }
    }
  }

  void pair_named() {
    std::map<std::pair<std::string_view, std::string_view>, BySide<Operand>> last_writes;
    for_each_output([&](Side side, const Operand& output) {
      if (const std::string_view name = output.dump->name_of(*output.tensor); !name.empty())
        last_writes[{step_of(output), namesakes_.wrappers().bare(side, name)}][side] = output;
    });
    for (const auto& [key, writes] : last_writes) {
      if (writes[kActual].dump != nullptr && writes[kGolden].dump != nullptr) add(writes[kActual], writes[kGolden]);
    }
  }

  // Each device has a kernel of its own for it, and for its gradients.
  void pair_attention() {
    std::map<std::tuple<std::string_view, std::string_view, std::uint32_t, Shape>, BySide<std::vector<Operand>>> calls;
    for_each_output([&](Side side, const Operand& output) {
      const auto& [dump, tensor] = output;
      if (tensor->geometry.shape.size() != 4 || dump->op_type.find("attention") == std::string::npos) return;
      calls[{step_of(output), namesakes_.wrappers().bare(side, dump->scope()), tensor->index, tensor->geometry.shape}]
           [side]
               .push_back(output);
    });
    for (const auto& [key, outputs] : calls) {
      for (std::size_t i = 0; outputs[kActual].size() == outputs[kGolden].size() && i < outputs[kActual].size(); ++i)
        add(outputs[kActual][i], outputs[kGolden][i]);
    }
  }

  // Nothing is known of a module that ends after the last call of a capture.
  void pair_results(const BySide<std::unordered_set<const Tensor*>>& results) {
    std::map<std::tuple<std::string_view, bool, Shape>, BySide<std::vector<Operand>>> groups;
    for_each_output([&](Side side, const Operand& output) {
      const auto partner = tracks_[side].partners.find(output.tensor);
      const bool has_partner =
          partner != tracks_[side].partners.end() && results[1 - side].contains(partner->second.tensor);
      if (has_partner || taken_.contains(output.tensor) || !results[side].contains(output.tensor)) return;
      // Leading axes may be flattened.
      const Shape& shape = output.tensor->geometry.shape;
      const Shape size{static_cast<std::int64_t>(element_count(shape).value_or(0)), shape.empty() ? 1 : shape.back()};
      groups[{step_of(output), output.dump->gradient_scope().has_value(), size}][side].push_back(output);
    });
    for (const auto& [key, group] : groups) {
      const auto& [ours, theirs] = group;
      if (ours.size() > kMostResultsTried || theirs.size() > kMostResultsTried) continue;
      const bool is_only_one = ours.size() == 1 && theirs.size() == 1 && !std::get<bool>(key) &&
                               top_module_of(kActual, ours[0]) == top_module_of(kGolden, theirs[0]);
      for (const Operand& each : ours) {
        for (const Operand& other : theirs) {
          if (may_pair(each, other) && (is_only_one || are_alike(each, other))) add(each, other);
        }
      }
    }
  }

  Landmarks landmarks;

 private:
  [[nodiscard]] std::string_view step_of(const Operand& output) const { return namesakes_.key_of(output.dump->place); }

  [[nodiscard]] std::string_view top_module_of(Side side, const Operand& output) const {
    const std::string_view scope = namesakes_.wrappers().bare(side, output.dump->scope());
    return scope.substr(0, scope.find('.'));
  }

  template <class Visit>
  void for_each_output(Visit visit) const {
    for (const Side side : {kActual, kGolden}) {
      for (const Dump* dump : tracks_[side].dumps) {
        if (!dump->call) continue;
        for (const Tensor& output : tensors_of(*dump, Role::output)) visit(side, Operand{dump, &output});
      }
    }
  }

  [[nodiscard]] bool may_pair(const Operand& ours, const Operand& theirs) const {
    const bool are_both_paired =
        tracks_[kActual].partners.contains(ours.tensor) && tracks_[kGolden].partners.contains(theirs.tensor);
    return !are_both_paired && !taken_.contains(ours.tensor) && !taken_.contains(theirs.tensor) &&
           element_count(ours.tensor->geometry.shape) == element_count(theirs.tensor->geometry.shape);
  }

  void add(const Operand& ours, const Operand& theirs) {
    if (!may_pair(ours, theirs)) return;
    landmarks[ours.tensor] = theirs;
    taken_.insert({ours.tensor, theirs.tensor});
  }

  const BySide<Track>& tracks_;
  const Namesakes& namesakes_;
  std::unordered_set<const Tensor*> taken_;
};

}  // namespace

std::unordered_set<const Tensor*> results_of(const Track& track) {
  std::unordered_multimap<const Dump*, const Return*> returns;
  for (const Return& each : track.dataflow->returns()) returns.emplace(each.before, &each);
  std::unordered_set<const Tensor*> results, read, returned;
  std::map<const store::Place*, std::set<std::string_view, std::less<>>> ended;  // later in that step
  const auto is_dropped = [&](const Dump& dump) {
    if (!dump.call || dump.gradient_scope() || dump.scope() == dump_data::kOutsideScope) return false;
    const auto& modules = ended[dump.place];
    for (std::string_view path = dump.scope(); !path.empty();
         path = path.substr(0, std::max(path.rfind('.') + 1, std::size_t{1}) - 1)) {
      if (modules.contains(path)) return true;
    }
    return modules.contains("");
  };
  for (std::size_t i = track.dumps.size(); i-- > 0;) {
    const Dump& dump = *track.dumps[i];
    const std::span<const Tensor> outputs = tensors_of(dump, Role::output);
    const bool is_used = std::ranges::any_of(outputs, [&](const Tensor& each) { return read.contains(&each); });
    for (const Tensor& output : outputs) {
      if (read.contains(&output)) continue;
      const bool is_result = !dump.name_of(output).empty() ? !is_left_as_it_was(dump, output)
                             : dump.call && !dump.gradient_scope() && (is_used || output.index > 0)
                                 ? returned.contains(&output)
                                 : returned.contains(&output) || !is_dropped(dump);
      if (is_result) results.insert(&output);
    }
    for (const Edge& edge : track.dataflow->edges_into(dump)) {
      if (edge.source.dump->place == dump.place) read.insert(edge.source.tensor);
    }
    for (auto [each, end] = returns.equal_range(&dump); each != end; ++each) {
      const Return& own = *each->second;
      ended[own.source.dump->place].insert(own.declared->module);
      if (own.declared->module.empty()) returned.insert(own.source.tensor);
    }
  }
  return results;
}

Landmarks find_landmarks(const BySide<Track>& tracks, const BySide<std::unordered_set<const Tensor*>>& results,
                         const Namesakes& namesakes) {
  LandmarkFinder finder(tracks, namesakes);
  finder.pair_returns();
  finder.pair_named();
  finder.pair_attention();
  finder.pair_results(results);
  return std::move(finder.landmarks);
}

}  // namespace datadump::analysis
