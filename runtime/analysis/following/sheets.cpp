#include "runtime/analysis/following/sheets.hpp"

#include "runtime/analysis/blame/error_flow.hpp"
#include "runtime/analysis/dataflow/collectives.hpp"
#include "runtime/analysis/dataflow/contents.hpp"
#include "runtime/analysis/measure/types.hpp"
#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis::following {
namespace {

using store::Dump;
using store::Role;
using store::Tensor;

bool is_computed_in(DataType type) {
  return rounding_unit(type) > 0 && rounding_unit(type) <= rounding_unit(DataType::bfloat16) &&
         parts_of(type)->count == 1;
}

bool has_elements(const Tensor& tensor) { return tensor.problem.empty() && tensor.storage.file && tensor.size > 0; }
bool has_reals(const Tensor& tensor) { return has_elements(tensor) && is_computed_in(tensor.data_type); }
bool has_indices(const Tensor& tensor) {
  return has_elements(tensor) && (tensor.data_type == DataType::int32 || tensor.data_type == DataType::int64);
}

// What a tensor that is no sheet, such as an index or a weight, passes on to its readers.
struct Origin {
  std::vector<Id> sheets = {};
  bool is_quantised = false;
  bool is_weight = false;

  void merge(const Origin& other) {
    constexpr std::size_t kMostSheets = 32;
    for (const Id each : other.sheets) {
      if (sheets.size() < kMostSheets && std::ranges::count(sheets, each) == 0) sheets.push_back(each);
    }
    is_quantised |= other.is_quantised;
    is_weight &= other.is_weight;
  }
};

// What tells heads inside tokens from tokens inside heads. With fewer than four axes, those may only have been merged.
std::int64_t inner_lines_of(const Sheet& sheet) {
  const Shape shape = store::logical_shape(*sheet.operand.tensor);
  const bool has_heads = shape.size() >= 4 && std::cmp_equal(shape.back(), sheet.width);
  return has_heads && std::cmp_not_equal(shape.end()[-2], sheet.height) ? shape.end()[-2] : 1;
}

template <class Key>
Id number_of(std::map<Key, Id>& known, Key key) {
  return known.try_emplace(std::move(key), static_cast<Id>(known.size())).first->second;
}

class SheetMaker {
 public:
  SheetMaker(const Dataflow& dataflow, Sheets& sheets) : dataflow_(dataflow), sheets_(sheets) {
    std::map<std::pair<const store::Place*, std::string_view>, std::size_t> calls;
    for (const Dump* dump : dataflow.order()) {
      occurrences_[dump] = calls[{dump->place, dump->op_name}]++;
      if (is_collective(dump->op_type) && has_inputs(*dump) && has_reals(dump->tensors[0]))
        collectives_[key_of(*dump)].calls.push_back(dump);
    }
  }

  void visit(const Dump& dump) {
    Origin read{.is_weight = has_inputs(dump)};
    for (const Tensor& input : tensors_of(dump, Role::input)) read.merge(visit_input(dump, input));
    for (const Edge& edge : dataflow_.edges_into(dump)) {
      if (edge.input == nullptr) read.merge(origins_[edge.source.tensor]);
    }
    if (!dataflow_.knows_inputs_of(dump)) read.merge(latest_[dump.place]);
    if (const auto sum = sum_for(dump, read)) read = {{*sum}};
    read.is_quantised |= dump.op_type == "round";

    Origin written;
    for (const Tensor& output : tensors_of(dump, Role::output)) {
      Origin& own = origins_[&output] = read;
      own.is_quantised |= is_quantised({&dump, &output});
      if (!read.is_weight && has_reals(output)) own = add({&dump, &output}, read, read_floats(output));
      if (!read.sheets.empty() && has_indices(output))
        sheets_.indices.push_back({{&dump, &output}, static_cast<Id>(sheets_.all.size())});
      written.merge(own);
    }
    if (!written.sheets.empty()) latest_[dump.place] = std::move(written);
  }

 private:
  using CallKey = std::tuple<std::optional<std::uint64_t>, std::string_view, std::size_t>;
  struct Collective {
    std::vector<const Dump*> calls;
    std::optional<Id> sum;
  };

  [[nodiscard]] CallKey key_of(const Dump& dump) const {
    return {dump.place->step, dump.op_name, occurrences_.at(&dump)};
  }

  static bool is_quantised(const Operand& operand) {
    return rounding_unit(operand.tensor->data_type) > rounding_unit(DataType::bfloat16) ||
           holds_levels(*operand.dump, *operand.tensor);
  }

  Origin visit_input(const Dump& dump, const Tensor& input) {
    const Edge* edge = dataflow_.edge_into(dump, input);
    Origin origin = edge != nullptr ? origins_[edge->source.tensor] : Origin();
    if (edge == nullptr)
      origin.is_weight = dump.call ? !dump.name_of(input).empty() : !dataflow_.edges_into(dump).empty();
    origin.is_quantised |= is_quantised({&dump, &input});
    if (origin.is_weight && (has_reals(input) || (input.statistics && is_computed_in(input.data_type))))
      sheets_.weights[&dump].push_back(&input);
    const bool is_its_source = edge != nullptr && input.hash && input.hash == edge->source.tensor->hash;
    if (origin.is_weight || !has_reals(input) || is_its_source || holds_result(dump, input)) return origin;
    // Unless it is a view, a kernel that no dump sees has written it, from what came before.
    const bool is_view = edge != nullptr && edge->is_direct && !differs_from_source(*edge);
    if (!is_view) origin.merge(latest_[dump.place]);
    const std::size_t number = sheets_.all.size();
    origin = add({&dump, &input}, origin, read_floats(input));
    if (number < sheets_.all.size()) sheets_.all[number].is_view = is_view;
    return origin;
  }

  // A partial sum is like nothing in the reference, but the sum over all devices is.
  std::optional<Id> sum_for(const Dump& dump, const Origin& read) {
    const auto found = collectives_.find(key_of(dump));
    if (found == collectives_.end() || found->second.calls.size() < 2) return std::nullopt;
    auto& [calls, sum] = found->second;
    if (sum) {
      std::ranges::copy(read.sheets, std::back_inserter(sheets_.all[*sum].parents));
      return sum;
    }
    std::vector<float> total;
    for (const Dump* each : calls) {
      const auto term = read_floats(each->tensors[0]);
      if (!term || (!total.empty() && term->size() != total.size())) return std::nullopt;
      total.resize(term->size());
      std::ranges::transform(total, *term, total.begin(), std::plus());
    }
    sum = add({&dump, dump.tensors.data()}, read, std::move(total), /*is_sum=*/true).sheets[0];
    return sum;
  }

  Origin add(const Operand& operand, const Origin& origin, const Result<std::vector<float>>& values,
             bool is_sum = false) {
    if (!values) sheets_.errors.push_back(values.error().reason());
    if (!values || values->empty()) return origin;
    const auto& [dump, tensor] = operand;
    const Id number = sheets_.lines.add(*values, line_width(store::logical_shape(*tensor)));
    Sheet& sheet = sheets_.all.emplace_back(Sheet{sheets_.lines.sheet(number), operand, origin.sheets});
    sheet.name = number_of(names_, {dump->op_name, is_sum ? "sum" : tensor->slot(), occurrences_.at(dump)});
    sheet.group = number_of(groups_, {dump->place, sheet.height, inner_lines_of(sheet)});
    sheet.device = number_of(devices_, series_of(*dump->place));
    sheet.is_quantised = origin.is_quantised;
    sheet.is_sum = is_sum;
    // A collective leaves the same on each device, and only the first has it as its own.
    if (const Id original = sheets_.lines.original(sheet.first_line).sheet;
        original != number && is_collective(dump->op_type))
      sheet.parents.push_back(original);
    sheets_.by_name[{dump->place, sheet.name}] = number;
    sheets_.groups = groups_.size();
    if (const DataType type = rounding_type(*dump, *tensor); rounding_unit(type) > rounding_unit(sheets_.coarsest))
      sheets_.coarsest = type;
    return {{number}};
  }

  const Dataflow& dataflow_;
  Sheets& sheets_;
  std::unordered_map<const Dump*, std::size_t> occurrences_;
  std::map<CallKey, Collective> collectives_;
  std::unordered_map<const Tensor*, Origin> origins_;       // of outputs
  std::unordered_map<const store::Place*, Origin> latest_;  // the outputs of the last operator
  std::map<std::tuple<std::string_view, std::string, std::size_t>, Id> names_;
  std::map<std::tuple<const store::Place*, Id, std::int64_t>, Id> groups_;
  std::map<Series, Id> devices_;
};

}  // namespace

std::string Sheet::family() const { return family_of({0, 0, nullptr, {.actual = operand, .golden = {}}}); }

Sheets Sheets::of(const store::Run& run, const Progress& progress) {
  std::vector<const Dump*> dumps;
  for (const Dump& dump : run.dumps) {
    if (!dump.is_overflow_record()) dumps.push_back(&dump);
  }
  Dataflow dataflow(store::in_run_order(dumps));
  dataflow.follow_calls();
  Sheets sheets;
  sheets.errors = store::problems_of(run, dumps, {});
  SheetMaker maker(dataflow, sheets);
  for (std::size_t done = 0; const Dump* dump : dataflow.order()) {
    maker.visit(*dump);
    if (progress) progress("reading the run", ++done, dumps.size());
  }
  sheets.lines.seal();
  return sheets;
}

}  // namespace datadump::analysis::following
