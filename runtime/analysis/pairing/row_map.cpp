#include "runtime/analysis/pairing/row_map.hpp"

#include <numeric>
#include <set>

#include "runtime/analysis/measure/types.hpp"
#include "runtime/analysis/pairing/lines.hpp"
#include "runtime/analysis/rules/limits.hpp"

namespace datadump::analysis {
namespace {

// Its first output, if that is a matrix of real numbers which was computed from more than weights.
const store::Tensor* activation_of(const store::Dump& dump) {
  const store::Tensor* output = dump.find(store::Role::output, 0);
  const auto is_given = [&](const store::Tensor& input) { return dump.name_of(input).empty(); };
  const bool fits = output != nullptr && output->storage.file && output->problem.empty() && output->size > 0 &&
                    rounding_unit(output->data_type) > 0 && output->geometry.shape.size() > 1 &&
                    output->geometry.shape.back() >= kWindow && !dump.is_incidental() &&
                    std::ranges::any_of(tensors_of(dump, store::Role::input), is_given);
  return fits ? output : nullptr;
}

std::uint64_t rows_in(const store::Tensor& tensor) {
  return *element_count(tensor.geometry.shape) / static_cast<std::uint64_t>(tensor.geometry.shape.back());
}

// Calls visit(name, values, width) for the first activations that have a line for each row. Equal tokens differ only
// after an attention.
template <class Visit>
void for_each_voter(const CallsOfStep& step, Visit visit) {
  constexpr std::size_t kVoters = 24;
  for (std::size_t count = 0; const store::Dump* dump : step.calls) {
    const store::Tensor* output = activation_of(*dump);
    if (output == nullptr || rows_in(*output) != step.rows) continue;
    if (const auto values = read_floats(*output)) visit(dump->op_name, Floats(*values), values->size() / step.rows);
    if (++count == kVoters) return;
  }
}

}  // namespace

std::uint64_t rows_of(std::span<const CallsOfStep> steps) {
  return std::transform_reduce(steps.begin(), steps.end(), std::uint64_t{0}, std::plus(),
                               [](const CallsOfStep& each) { return each.rows; });
}

std::vector<CallsOfStep> CallsOfStep::of(std::span<const store::Dump* const> order) {
  std::vector<CallsOfStep> steps;
  for (const store::Dump* dump : order) {
    if (!dump->call || series_of(*dump->place) != series_of(*order[0]->place)) return {};
    if (steps.empty() || steps.back().calls[0]->place != dump->place) steps.emplace_back();
    CallsOfStep& step = steps.back();
    step.calls.push_back(dump);
    if (const store::Tensor* output = step.rows == 0 ? activation_of(*dump) : nullptr) step.rows = rows_in(*output);
  }
  return steps;
}

std::map<RowOfStep, RowOfStep> map_rows(std::span<const CallsOfStep> actual, std::span<const CallsOfStep> golden) {
  LineIndex index;
  std::vector<std::pair<std::string_view, std::size_t>> sheets;  // the name and the step of each
  for (std::size_t step = 0; step < golden.size(); ++step) {
    for_each_voter(golden[step], [&](std::string_view name, Floats values, std::uint64_t width) {
      index.add(values, width);
      sheets.emplace_back(name, step);
    });
  }
  index.seal();

  std::map<std::pair<RowOfStep, RowOfStep>, double> votes;
  for (std::size_t step = 0; step < actual.size(); ++step) {
    for_each_voter(actual[step], [&](std::string_view name, Floats values, std::uint64_t width) {
      for (std::size_t row = 0; row < actual[step].rows; ++row) {
        const Floats own = values.subspan(row * width, width);
        for (const LineIndex::Hit& hit : index.find(own)) {
          if (hit.shift != 0 || index.values(hit.line).size() != width) continue;
          const double likeness = kNear - distance(own, index.values(hit.line));
          for (auto line = hit.line; likeness > 0 && line != LineIndex::kNone; line = index.line(line).next_copy) {
            const LineIndex::Id sheet = index.line(line).sheet;
            if (sheets[sheet].first == name)
              votes[{{step, row}, {sheets[sheet].second, line - index.sheet(sheet).first_line}}] += likeness;
          }
        }
      }
    });
  }

  std::vector<std::pair<std::pair<RowOfStep, RowOfStep>, double>> ranked(votes.begin(), votes.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& each) { return each.second; });
  std::map<RowOfStep, RowOfStep> map;
  std::set<RowOfStep> taken;
  for (const auto& [rows, likeness] : ranked) {
    if (!map.contains(rows.first) && taken.insert(rows.second).second) map.insert(rows);
  }
  if (map.size() < std::min(rows_of(actual), rows_of(golden))) map.clear();
  return map;
}

}  // namespace datadump::analysis
