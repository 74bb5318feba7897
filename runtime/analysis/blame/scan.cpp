#include "runtime/analysis/blame/scan.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_set>

#include "runtime/analysis/dataflow/dataflow.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

using store::Dump;
using store::Role;
using store::Tensor;

constexpr std::size_t kCoordinatesShown = 5;
constexpr double kLargestFloat16 = 65504;

double real_or_zero(const std::optional<Number>& number) {
  return number && std::holds_alternative<double>(*number) ? std::get<double>(*number) : 0;
}

// A statistics file may have no counts, but its other numbers can give NaN and Inf away.
bool has_non_finite(const Statistics& statistics) {
  return statistics.nans + statistics.negative_infinities + statistics.positive_infinities > 0 ||
         !std::isfinite(real_or_zero(statistics.min)) || !std::isfinite(real_or_zero(statistics.max)) ||
         !std::isfinite(statistics.mean.value_or(0));
}

// What one operator's own tensors show.
struct Inspection {
  std::vector<FlaggedTensor> non_finite;
  std::vector<FlaggedTensor> saturated;
  std::vector<const Tensor*> unchecked;
  std::vector<std::string> errors;
  std::uint32_t checked = 0;
};

Inspection inspect(const Dump& dump, const store::Filter& filter) {
  Inspection found;
  for (const Tensor& tensor : dump.tensors) {
    if (dump.is_overflow_record() || !tensor.is_operand() || !filter.keeps(tensor) || !tensor.problem.empty()) continue;
    const auto read = store::statistics_of(tensor);
    if (!read) found.errors.push_back(read.error().reason());
    const bool non_finite = read && *read && has_non_finite(**read);
    if (!non_finite && (!read || !*read || !tensor.counts_known)) {
      found.unchecked.push_back(&tensor);
      continue;
    }
    ++found.checked;
    if (!is_unremarkable(tensor.data_type, **read))
      (non_finite ? found.non_finite : found.saturated).push_back({&tensor, **read});
  }
  return found;
}

bool is_known_finite(const Tensor& tensor, const Inspection& inspection, const store::Filter& filter) {
  return filter.keeps(tensor) && tensor.problem.empty() && std::ranges::count(inspection.unchecked, &tensor) == 0 &&
         std::ranges::count(inspection.non_finite, &tensor, &FlaggedTensor::tensor) == 0;
}

Fault explain(const Dump& dump, const Inspection& inspection, const Dataflow& dataflow,
              const std::unordered_set<const Tensor*>& finite, const store::Filter& filter) {
  Fault fault{&dump, inspection.non_finite};
  bool inputs_known = dump.tensors.front().role == Role::input;
  for (const Tensor& input : dump.tensors) {
    if (input.role != Role::input || is_known_finite(input, inspection, filter)) continue;
    if (std::ranges::count(fault.tensors, &input, &FlaggedTensor::tensor) == 0) {
      inputs_known = false;
      continue;
    }
    const Edge* edge = dataflow.edge_into(dump, input);
    const bool was_finite = edge != nullptr && finite.contains(edge->source.tensor);
    // If an operator works in place and both sides were dumped together, its input shows its own output.
    const bool in_place = input.address != 0 && std::ranges::any_of(dump.tensors, [&](const Tensor& other) {
                            return other.role == Role::output && other.address == input.address &&
                                   other.storage.file == input.storage.file;
                          });
    if (in_place && was_finite) continue;
    if (fault.input == nullptr || (was_finite && fault.cause != Cause::overwritten)) {
      fault.cause = was_finite ? Cause::overwritten : Cause::inherited;
      fault.input = &input;
      fault.producer = edge != nullptr ? edge->source.dump : nullptr;
    }
  }
  if (fault.input == nullptr) fault.cause = inputs_known ? Cause::made : Cause::unknown;
  return fault;
}

std::vector<Fault> find_faults(const std::vector<const Dump*>& dumps, const std::vector<Inspection>& inspections,
                               const store::Filter& filter) {
  std::vector<Fault> faults;
  if (std::ranges::all_of(inspections, [](const Inspection& each) { return each.non_finite.empty(); })) return faults;
  const Dataflow dataflow(dumps);
  std::unordered_set<const Tensor*> finite;
  for (std::size_t i = 0; i < dumps.size(); ++i) {
    if (!inspections[i].non_finite.empty())
      faults.push_back(explain(*dumps[i], inspections[i], dataflow, finite, filter));
    for (const Tensor& tensor : dumps[i]->tensors) {
      if (is_known_finite(tensor, inspections[i], filter)) finite.insert(&tensor);
    }
  }
  return faults;
}

Outcome find_coordinates(FlaggedTensor& flagged) {
  const Tensor& tensor = *flagged.tensor;
  if (!tensor.storage.file || !flagged.coordinates.empty()) return {};
  const auto reader = store::TensorReader::open(tensor, store::logical_layout(tensor).layout);
  if (!reader) return reader.error();
  const std::size_t parts = parts_of(tensor.data_type)->count;
  const std::uint64_t total = reader->layout().count();
  const Statistics& counts = flagged.statistics;
  const std::size_t wanted =
      std::min<std::uint64_t>(kCoordinatesShown, counts.nans + counts.negative_infinities + counts.positive_infinities);

  Buffer codes;
  std::vector<double> values;
  for (std::uint64_t first = 0; first < total && flagged.coordinates.size() < wanted; first += reader->chunk_size()) {
    if (Outcome read = reader->read(first, std::min(reader->chunk_size(), total - first), codes); !read) return read;
    const Numbers numbers(tensor.data_type, codes);
    values.resize(numbers.size());
    numbers.decode(0, values);
    for (std::size_t i = 0; i < values.size() && flagged.coordinates.size() < wanted; i += parts) {
      if (std::isfinite(values[i]) && std::isfinite(values[i + parts - 1])) continue;
      flagged.coordinates.push_back(reader->layout().coordinates(first + i / parts));
    }
  }
  return {};
}

// The earliest dump beside the record that has the ids in it. Those in the record's file name may be any.
const Dump* culprit_of(const store::Run& run, const Dump& record, const Overflow& overflow) {
  const auto allows = [](std::optional<std::uint64_t> recorded, std::optional<std::uint32_t> own) {
    return !recorded || !own || *recorded == *own;
  };
  const Dump* first = &record;
  while (first != run.dumps.data() && first[-1].place == record.place) --first;
  for (const Dump& dump : std::span(first, run.dumps.data() + run.dumps.size())) {
    if (dump.place != record.place) break;
    if (!dump.is_overflow_record() && dump.task_id == overflow.task.task_id &&
        allows(overflow.task.stream_id, dump.stream_id) && allows(overflow.context_id, dump.context_id) &&
        allows(overflow.thread_id, dump.thread_id)) {
      return &dump;
    }
  }
  return nullptr;
}

void add_overflows(const store::Run& run, const Dump& dump, ScanResult& result) {
  for (const Tensor& tensor : dump.tensors) {
    if (tensor.role != Role::output || !tensor.problem.empty()) continue;
    const auto record = store::read_overflow_record(tensor);
    if (!record) result.errors.push_back(record.error().reason());
    for (Overflow& overflow : record ? record->overflows() : std::vector<Overflow>()) {
      const Dump* culprit = culprit_of(run, dump, overflow);
      result.overflows.push_back({&dump, std::move(overflow), culprit});
    }
  }
}

}  // namespace

bool is_unremarkable(DataType type, const Statistics& statistics) {
  const double largest = std::max(real_or_zero(statistics.max), -real_or_zero(statistics.min));
  return !has_non_finite(statistics) && (type != DataType::float16 || largest < kLargestFloat16);
}

std::string_view name(Cause cause) {
  switch (cause) {
    case Cause::made: return "made";
    case Cause::inherited: return "inherited";
    case Cause::overwritten: return "overwritten";
    case Cause::unknown: break;
  }
  return "unknown";
}

bool FlaggedTensor::has_nan() const {
  return statistics.nans > 0 ||
         (!tensor->counts_known && std::isnan(statistics.mean.value_or(0) + real_or_zero(statistics.max)));
}

const Fault* ScanResult::first_with_nan() const {
  const auto found = std::ranges::find_if(
      faults, [](const Fault& fault) { return std::ranges::any_of(fault.tensors, &FlaggedTensor::has_nan); });
  return found != faults.end() ? &*found : nullptr;
}

Result<ScanResult> scan(const store::Run& run, const store::Filter& filter, const Progress& progress) {
  const auto selected = store::select(run, filter);
  if (!selected) return selected.error();
  const std::vector<const Dump*> dumps = store::in_run_order(*selected);
  std::vector<Inspection> inspections(dumps.size());
  parallel_for(dumps.size(), [&](std::size_t i) { inspections[i] = inspect(*dumps[i], filter); },
               {progress, "scanning"});

  ScanResult result;
  run.add_to(result.keep_alive);
  result.operators = run.unremarkable_dumps;
  result.tensors = run.unremarkable_tensors;
  result.errors = store::problems_of(run, dumps, filter);
  for (std::size_t i = 0; i < dumps.size(); ++i) {
    const Inspection& inspection = inspections[i];
    if (inspection.checked == 0 && dumps[i]->is_overflow_record()) add_overflows(run, *dumps[i], result);
    result.operators += inspection.checked > 0;
    result.tensors += inspection.checked;
    result.unchecked_tensors += inspection.unchecked.size();
    result.errors.insert(result.errors.end(), inspection.errors.begin(), inspection.errors.end());
    for (const FlaggedTensor& tensor : inspection.saturated) result.saturations.push_back({dumps[i], tensor});
  }
  if (result.tensors == 0 && result.overflows.empty() && result.errors.empty()) {
    return failure(Status::invalid_param, "{}: nothing in its {} tells whether there is NaN or Inf", run.path.native(),
                   counted(dumps.size(), "dump"));
  }

  result.faults = find_faults(dumps, inspections, filter);
  const Fault* const first_with_nan = result.first_with_nan();
  for (Fault& fault : result.faults) {
    if (&fault != result.faults.data() && &fault != first_with_nan) continue;
    for (FlaggedTensor& tensor : fault.tensors) {
      if (const Outcome found = find_coordinates(tensor); !found) result.errors.push_back(found.reason());
    }
  }
  return result;
}

}  // namespace datadump::analysis
