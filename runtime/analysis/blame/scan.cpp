#include "runtime/analysis/blame/scan.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <unordered_set>

#include "runtime/analysis/blame/scan_part.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"
#include "runtime/tensor/non_finite.hpp"

namespace datadump::analysis {
namespace {

using store::Dump;
using store::Role;
using store::Tensor;

constexpr std::size_t kCoordinatesShown = 5;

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

// The dumps beside overflow records, by place and task, earliest first.
using DumpsOfTasks = std::map<std::pair<const store::Place*, std::optional<std::uint64_t>>, std::vector<const Dump*>>;

DumpsOfTasks dumps_of_tasks(const store::Run& run) {
  DumpsOfTasks tasks;
  if (std::ranges::none_of(run.dumps, &Dump::is_overflow_record)) return tasks;
  for (const Dump& dump : run.dumps) {
    if (!dump.is_overflow_record()) tasks[{dump.place, dump.task_id}].push_back(&dump);
  }
  return tasks;
}

// The earliest dump beside the record that has the ids in it. Those in the record's file name may be any.
const Dump* culprit_of(const DumpsOfTasks& tasks, const Dump& record, const Overflow& overflow) {
  const auto allows = [](std::optional<std::uint64_t> recorded, std::optional<std::uint32_t> own) {
    return !recorded || !own || *recorded == *own;
  };
  const auto found = tasks.find({record.place, overflow.task.task_id});
  for (const Dump* dump : found != tasks.end() ? found->second : std::span<const Dump* const>()) {
    if (allows(overflow.task.stream_id, dump->stream_id) && allows(overflow.context_id, dump->context_id) &&
        allows(overflow.thread_id, dump->thread_id)) {
      return dump;
    }
  }
  return nullptr;
}

void add_overflows(const DumpsOfTasks& tasks, const Dump& dump, ScanResult& result) {
  for (const Tensor& tensor : dump.tensors) {
    if (tensor.role != Role::output || !tensor.problem.empty()) continue;
    const auto record = store::read_overflow_record(tensor);
    if (!record) result.errors.push_back(record.error().reason());
    for (Overflow& overflow : record ? record->overflows() : std::vector<Overflow>()) {
      const Dump* culprit = culprit_of(tasks, dump, overflow);
      result.overflows.push_back({&dump, std::move(overflow), culprit});
    }
  }
}

// The dumps of the steps that have something to find: a special value, or an input that may have been overwritten.
std::vector<const Dump*> dumps_to_trace(const std::vector<const Dump*>& dumps, const RunStatistics& statistics) {
  std::unordered_set<const store::Place*> steps;
  for (const Dump* dump : dumps) {
    for (const Tensor& tensor : dump->tensors) {
      const Statistics* own = statistics.of({dump, &tensor});
      if (own != nullptr &&
          ((tensor.role == Role::input && (tensor.address != 0 || dump->call)) || !can_skip(tensor.data_type, *own)))
        steps.insert(dump->place);
    }
  }
  std::vector<const Dump*> traced;
  std::ranges::copy_if(dumps, std::back_inserter(traced),
                       [&](const Dump* dump) { return steps.contains(dump->place) && !dump->is_passthrough_module; });
  return traced;
}

FirstFault with_neighbours(const Fault& fault, const Dataflow& dataflow, const RunStatistics& statistics) {
  FirstFault first{fault};
  const auto add = [](std::vector<const Dump*>& few, const Dump* dump) {
    if (few.size() < kMaxNeighbours && std::ranges::count(few, dump) == 0) few.push_back(dump);
  };
  if (fault.producer != nullptr) add(first.sources, fault.producer);
  for (const Edge& edge : dataflow.edges_into(*fault.dump)) add(first.sources, edge.source.dump);
  for (const Dump* dump : dataflow.order()) {
    for (const Edge& edge : dataflow.edges_into(*dump)) {
      if (edge.source.dump == fault.dump) add(first.readers, dump);
    }
  }
  if (fault.cause == Cause::overwritten) {
    first.written = *statistics.of(dataflow.edge_into(*fault.dump, *fault.input)->source);
    first.between = dataflow.between(*fault.producer, *fault.dump);
  }
  return first;
}

void count_tensors(const Dump& dump, const store::Filter& filter, const RunStatistics& statistics,
                   const ScanOptions& options, ScanResult& result) {
  std::optional<double> largest;
  for (const Tensor& tensor : dump.tensors) {
    if (!tensor.is_operand() || !filter.keeps(tensor) || !tensor.problem.empty()) continue;
    const Statistics* own = statistics.of({&dump, &tensor});
    ++(own != nullptr ? result.tensors : result.unchecked_tensors);
    if (own == nullptr) continue;
    if (tensor.role == Role::output && &tensor != dump.tensors.data() && (&tensor)[-1].role == Role::input)
      largest.reset();
    largest = std::max(largest.value_or(0), magnitude_of(*own));
  }
  result.operators += largest.has_value();
  if (largest && options.with_magnitudes) result.magnitudes.push_back({&dump, *largest});
}

void keep_shown(Findings& findings, const store::Filter& filter) {
  if (filter.keeps_all()) return;
  for (Fault& fault : findings.faults) {
    std::erase_if(fault.tensors, [&](const FlaggedTensor& each) { return !filter.keeps(*each.tensor); });
    fault.is_harmless = std::ranges::all_of(fault.tensors, &FlaggedTensor::is_harmless);
  }
  std::erase_if(findings.faults,
                [&](const Fault& fault) { return fault.tensors.empty() || !filter.keeps(*fault.dump); });
  std::erase_if(findings.saturations, [&](const Saturation& each) {
    return !filter.keeps(*each.dump) || !filter.keeps(*each.tensor.tensor);
  });
}

void add_coordinates(Fault& fault, ScanResult& result) {
  for (FlaggedTensor& tensor : fault.tensors) {
    if (const Outcome found = find_coordinates(tensor); !found) result.errors.push_back(found.reason());
  }
}

// A float whose statistics are blank may hold anything. That must not pass, though it need not spoil a finding.
std::string find_blank_statistics(const std::vector<const Dump*>& dumps, const store::Filter& filter,
                                  const RunStatistics& statistics) {
  for (const Dump* dump : dumps) {
    for (const Tensor& tensor : dump->tensors) {
      const bool may_be_non_finite = can_be_non_finite(tensor.data_type) || tensor.data_type == DataType::undefined;
      if (tensor.storage.file || !tensor.is_operand() || !may_be_non_finite || !filter.keeps(tensor) ||
          statistics.of({dump, &tensor}) != nullptr)
        continue;
      return fmt::format("{}: the statistics of {} of {} do not tell whether it has NaN or Inf", *dump->file,
                         tensor.slot(), dump->op_name);
    }
  }
  return {};
}

bool is_harmless_saturation(const Saturation& each) { return each.tensor.is_harmless; }

void note_harmless(ScanPart& whole) {
  ScanResult& result = whole.result;
  const auto note = [&](std::string_view what, const auto& findings, auto is_harmless, const std::string& how_many) {
    const auto first = std::ranges::find_if(findings, is_harmless);
    if (first == findings.end()) return;
    result.notes.push_back(fmt::format("harmless {}, such as a mask, is in {}, from {} on; --strict counts it", what,
                                       how_many, first->dump->op_name));
  };
  note("NaN or Inf", result.faults, &Fault::is_harmless, counted(whole.harmless_faults, "operator"));
  note("-65504", result.saturations, is_harmless_saturation, counted(whole.harmless_saturations, "tensor"));
}

}  // namespace

bool can_skip(DataType type, const Statistics& statistics) {
  return !has_non_finite(statistics) && !is_at_float16_limit(type, statistics);
}

bool FlaggedTensor::has_nan() const { return analysis::has_nan(statistics); }

bool Fault::has_non_finite() const {
  return std::ranges::any_of(tensors,
                             [](const FlaggedTensor& each) { return analysis::has_non_finite(each.statistics); });
}

bool ScanResult::has_findings() const {
  return !std::ranges::all_of(faults, &Fault::is_harmless) || !overwrites.empty() || !overflows.empty() ||
         !std::ranges::all_of(saturations, &FlaggedTensor::is_harmless, &Saturation::tensor);
}

const Fault* ScanResult::first_with_nan() const {
  return earliest(faults, [](const Fault& fault) {
    return std::ranges::any_of(fault.tensors,
                               [](const FlaggedTensor& each) { return each.has_nan() && !each.is_harmless; });
  });
}

ScanPart scan_part(const store::Run& run, const store::Filter& filter, const Progress& progress,
                   const ScanOptions& options, MaskSignatures& masks) {
  const auto in_order = [&](const store::Filter& chosen) {
    return store::in_run_order(store::select(run, chosen).value_or({}));
  };
  const std::vector<const Dump*> shown = in_order(filter);
  // Edges stay within one step of one device, so the others need not be read.
  const store::Filter steps{.models = filter.models, .steps = filter.steps, .devices = filter.devices};
  const std::vector<const Dump*> dumps = filter.keeps_all() || shown.empty() ? shown : in_order(steps);
  const RunStatistics statistics(run, dumps, progress);

  ScanPart part{.result = {}, .dumps = run.dumps.size() + run.dumps_of_other_steps, .shown_dumps = shown.size()};
  ScanResult& result = part.result;
  run.add_to(result.keep_alive);
  result.operators = run.skipped_dumps;
  result.tensors = run.skipped_tensors;
  result.is_cut_short = run.is_cut_short;
  result.has_holes = run.has_holes;
  result.errors = store::problems_of(run, shown, filter);
  for (const auto& [operand, reason] : statistics.errors()) {
    if (filter.keeps(*operand.dump) && filter.keeps(*operand.tensor)) result.errors.push_back(reason);
  }
  const DumpsOfTasks tasks = dumps_of_tasks(run);
  for (const Dump* dump : shown) {
    dump->is_overflow_record() ? add_overflows(tasks, *dump, result)
                               : count_tensors(*dump, filter, statistics, options, result);
  }
  const Dataflow dataflow(dumps_to_trace(dumps, statistics));
  Findings findings = trace_faults(dataflow, statistics, Rules(), options.strict, masks);
  keep_shown(findings, filter);
  if (Fault* first = earliest(findings.faults, [](const Fault& fault) { return !fault.is_harmless; })) {
    add_coordinates(*first, result);
    result.first = with_neighbours(*first, dataflow, statistics);
  }
  for (Fault& fault : findings.faults)
    (fault.has_non_finite() ? result.faults : result.overwrites).push_back(std::move(fault));
  result.saturations = std::move(findings.saturations);
  if (const Fault* with_nan = result.first_with_nan())
    add_coordinates(result.faults[with_nan - result.faults.data()], result);
  part.harmless_faults = std::ranges::count_if(result.faults, &Fault::is_harmless);
  part.harmless_saturations = std::ranges::count_if(result.saturations, is_harmless_saturation);
  part.blank_statistics = find_blank_statistics(shown, filter, statistics);
  return part;
}

Result<ScanResult> conclude(ScanPart whole, const store::Run& run) {
  ScanResult& result = whole.result;
  if (whole.shown_dumps == 0) return store::none_selected(run.path, whole.dumps);
  if (result.tensors == 0 && result.overflows.empty() && result.errors.empty()) {
    return failure(Status::invalid_param, "{}: nothing in its {} tells whether there is NaN or Inf", run.path.native(),
                   counted(whole.shown_dumps, "dump"));
  }
  result.has_holes = result.has_holes || (!result.errors.empty() && !result.is_cut_short);
  note_harmless(whole);
  Rules().report(result.notes, result.errors);
  if (result.unlisted > 0) {
    result.notes.push_back(fmt::format("later steps have {} more, which only --all or a choice of steps lists",
                                       counted(result.unlisted, "finding")));
  }
  if (result.first && !run.order_note.empty()) result.notes.push_back(run.order_note);
  if (!whole.blank_statistics.empty())
    (result.has_findings() ? result.notes : result.errors).push_back(std::move(whole.blank_statistics));
  return std::move(result);
}

Result<ScanResult> scan(const store::Run& run, const store::Filter& filter, const Progress& progress,
                        const ScanOptions& options) {
  MaskSignatures masks;
  return conclude(scan_part(run, filter, progress, options, masks), run);
}

}  // namespace datadump::analysis
