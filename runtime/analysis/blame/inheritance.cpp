#include "runtime/analysis/blame/inheritance.hpp"

#include <cmath>
#include <unordered_map>

#include "runtime/analysis/blame/jump.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

bool is_identical(const Judgement& judgement) {
  return judgement.metrics && !(judgement.metrics->max_absolute_error > 0) && judgement.metrics->misplaced == 0;
}

// Quantised on both sides, with some values a step apart.
bool has_ties(const Row& row) {
  return row.judgement.verdict == Verdict::mismatch && is_narrow_integer(row.pair.actual.tensor->data_type) &&
         row.judgement.deviation->absolute_max == 1;
}

// Whether its extremes are values of that type, as they are by chance once in millions of times.
bool was_widened_from(DataType type, const store::Tensor& tensor) {
  const auto statistics = store::statistics_of(tensor).value_or(std::nullopt);
  const auto is_held = [&](const std::optional<Number>& number) {
    int exponent = 0;
    return number && std::fmod(std::frexp(real_of(number), &exponent), rounding_unit(type)) == 0;
  };
  return statistics && is_held(statistics->min) && is_held(statistics->max);
}

}  // namespace

bool is_quantised(const Row& row) {
  if (row.judgement.verdict != Verdict::unpaired) return false;
  const DataType type = row.pair.actual.tensor->data_type;
  const auto parts = parts_of(type);
  const bool is_made_so = parts && is_integer(*parts->type->encoding) && row.is(store::Role::output) &&
                          ascii_lowercase(row.op_type()).find("quant") != std::string::npos;
  const bool is_weight = row.is(store::Role::input) && is_narrow_integer(type);
  return is_made_so || is_weight || row.judgement.reason == kQuantisedAgainstFloat;
}

std::vector<std::pair<std::size_t, Precision>> inherited_precisions(std::span<const Row> rows,
                                                                    const Dataflow& dataflow) {
  std::vector<std::pair<std::size_t, Precision>> inherited;
  std::unordered_map<const store::Tensor*, Precision> written;
  Precision of_inputs;
  std::optional<DataType> half;  // the 16-bit type that the run has used last
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Row& row = rows[i];
    const store::Tensor* tensor = row.pair.actual.tensor;
    if (tensor == nullptr) continue;
    if (i == 0 || row.operator_index != rows[i - 1].operator_index) {
      of_inputs = {};
      for (const Edge& edge : dataflow.edges_into(*row.pair.actual.dump)) {
        const auto source = edge.input == nullptr ? written.find(edge.source.tensor) : written.end();
        if (source != written.end()) of_inputs = coarser(of_inputs, source->second);
      }
    }

    const bool is_input = row.is(store::Role::input);
    const Edge* edge = is_input ? dataflow.edge_into(*row.pair.actual.dump, *tensor) : nullptr;
    const auto producer = edge != nullptr ? written.find(edge->source.tensor) : written.end();
    const Precision own = is_quantised(row) || has_ties(row) ? kQuantised : precision_of(row.pair);
    if (tensor->data_type == DataType::float16 || tensor->data_type == DataType::bfloat16) half = tensor->data_type;
    // A tool may leave casts out, as msprobe does.
    const bool is_cast = is_input && edge == nullptr && half && tensor->data_type == DataType::float32 &&
                         row.judgement.deviation && !row.judgement.deviation->is_zero() &&
                         was_widened_from(*half, *tensor);
    const Precision handed = !is_input                   ? of_inputs
                             : producer != written.end() ? producer->second
                             : is_cast                   ? precision_of(*half)
                                                         : Precision();
    // The floor stays its own: what was too small for an earlier type may have been scaled since.
    const Precision all = coarser(own, {.relative = handed.relative, .largest = handed.largest});
    if (precision_of(row.pair).relative > 0 && all != own) inherited.emplace_back(i, all);

    const Precision passed_on = is_identical(row.judgement) ? Precision() : all;
    if (is_input) {
      of_inputs = coarser(of_inputs, passed_on);
    } else if (passed_on.relative > 0) {
      written[tensor] = passed_on;
    }
  }
  return inherited;
}

}  // namespace datadump::analysis
