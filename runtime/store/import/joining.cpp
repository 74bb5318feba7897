#include "runtime/store/import/joining.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <nlohmann/json.hpp>

#include "runtime/support/text.hpp"
#include "runtime/tensor/codes.hpp"

namespace datadump::store {
namespace {

using Json = nlohmann::json;

// A dump that has been moved into another.
bool is_absorbed(const Dump& dump) { return dump.file == nullptr; }

struct SliceName {
  std::string op_name;
  std::optional<std::uint64_t> number;  // only if the graph was sliced by hand
};

// Takes off "_lxslice<n>", and anything up to and with "sgt_graph_<n>_".
SliceName parse_slice_name(std::string name) {
  const auto take_number = [&](std::string_view marker, bool with_start) -> std::optional<std::uint64_t> {
    const std::size_t at = name.rfind(marker);
    if (at == std::string::npos) return std::nullopt;
    const std::size_t start = at + marker.size();
    const std::size_t end = std::min(name.find_first_not_of("0123456789", start), name.size());
    const auto number = parse_number<std::uint64_t>(std::string_view(name).substr(start, end - start));
    if (number) with_start ? name.erase(0, end + 1) : name.erase(at, end - at);
    return number;
  };
  take_number("sgt_graph_", true);
  const auto number = take_number("_lxslice", false);
  return {name, number};
}

// What the first attribute of a slice says. Whatever it lacks, or has in another form, reads as empty.
class Slicing {
 public:
  explicit Slicing(const Dump& slice) {
    if (!slice.attributes.empty()) json_ = Json::parse(slice.attributes[0].second, nullptr, /*allow_exceptions=*/false);
  }

  [[nodiscard]] std::optional<std::uint64_t> slice_count() const { return integer(at(&json_, "slice_instance_num")); }

  // The first axis on which an output is cut.
  [[nodiscard]] std::optional<std::size_t> cut_axis(const Tensor& tensor) const {
    const Json* factors = tensor.role == Role::output ? at(at(&json_, "outputCutList"), tensor.index) : nullptr;
    for (std::size_t axis = 0; at(factors, axis) != nullptr; ++axis) {
      if (integer(at(factors, axis)) != 1) return axis;
    }
    return std::nullopt;
  }

  // The part of a tensor that a thread had.
  [[nodiscard]] std::optional<Box> box(std::size_t thread, const Tensor& tensor) const {
    const char* key = tensor.role == Role::input ? "input_tensor_slice" : "output_tensor_slice";
    const Json* axes = tensor.is_operand() ? at(at(at(&json_, key), thread), tensor.index) : nullptr;
    Box box;
    for (std::size_t axis = 0; at(axes, axis) != nullptr && axis < kMaxRank; ++axis) {
      const auto lower = integer(at(at(axes, axis), "lower"));
      const auto higher = integer(at(at(axes, axis), "higher"));
      if (!lower || !higher || *higher < *lower) return std::nullopt;
      box.start.push_back(*lower);
      box.count.push_back(*higher - *lower);
    }
    return box.start.empty() ? std::nullopt : std::optional(box);
  }

 private:
  static const Json* at(const Json* parent, const char* key) {
    return parent != nullptr && parent->contains(key) ? &(*parent)[key] : nullptr;
  }
  static const Json* at(const Json* parent, std::size_t index) {
    return parent != nullptr && parent->is_array() && index < parent->size() ? &(*parent)[index] : nullptr;
  }
  static std::optional<std::int64_t> integer(const Json* value) {
    return value != nullptr && value->is_number_unsigned() && value->get<std::int64_t>() >= 0
               ? std::optional(value->get<std::int64_t>())
               : std::nullopt;
  }

  Json json_;
};

// The shapes laid end to end on `axis`, if they agree on all others.
std::optional<Shape> joined_shape(const std::vector<Shape>& shapes, std::size_t axis) {
  Shape whole = shapes[0];
  if (axis >= whole.size()) return std::nullopt;
  whole[axis] = 0;
  for (const Shape& shape : shapes) {
    if (shape.size() != whole.size()) return std::nullopt;
    Shape grown = shape;
    if (__builtin_add_overflow(shape[axis], whole[axis], &whole[axis])) return std::nullopt;
    grown[axis] = whole[axis];
    if (grown != whole) return std::nullopt;
  }
  return whole;
}

// The original shape in a slice's head may be that of the whole, or of the slice.
void settle_original_shape(const std::vector<Tensor>& parts, Geometry& whole) {
  const auto fits = [](const Geometry& geometry) {
    const LogicalLayout logical = logical_layout(geometry);
    return !logical.as_stored && logical.layout.shape() == geometry.original_shape;
  };
  if (!whole.original_shape || fits(whole)) return;
  std::vector<Shape> shapes;
  shapes.reserve(parts.size());
  for (const Tensor& part : parts) shapes.push_back(part.geometry.original_shape.value_or(Shape()));
  for (std::size_t axis = 0; axis < shapes[0].size(); ++axis) {
    whole.original_shape = joined_shape(shapes, axis);
    if (whole.original_shape && fits(whole)) return;
  }
  whole.original_shape.reset();
}

// `parts` are one slot of each slice, in order. What cannot be joined on an axis is laid end to end without a
// shape, so that none of it is hidden.
Tensor join_parts(std::vector<Tensor> parts, const Slicing& slicing) {
  std::optional<std::size_t> axis = slicing.cut_axis(parts[0]);
  const auto first_box = slicing.box(0, parts[0]);
  bool same_everywhere = parts[0].address != 0 || first_box;
  std::vector<Shape> shapes;
  for (std::size_t thread = 0; thread < parts.size(); ++thread) {
    Tensor& part = parts[thread];
    const auto box = slicing.box(thread, part);
    const auto needed = box ? byte_size(part.data_type, box->count) : std::nullopt;
    if (needed && *needed <= part.size) {  // the head may have the shape of the whole
      part.geometry.shape = box->count;
      part.set_problem({});
    }
    if (!part.problem.empty()) return part;
    const bool has_boxes = box && first_box && box->start.size() == first_box->start.size();
    same_everywhere =
        same_everywhere && (has_boxes ? box->start == first_box->start : part.address == parts[0].address);
    for (std::size_t i = 0; has_boxes && thread == 1 && !axis && i < box->start.size(); ++i) {
      if (box->start[i] == first_box->start[i] + first_box->count[i]) axis = i;
    }
    shapes.push_back(parts_of(part.data_type) ? part.geometry.shape : Shape{static_cast<std::int64_t>(part.size)});
  }
  if (same_everywhere && !axis) return parts.back();

  Tensor whole = parts[0];
  const auto shape = axis ? joined_shape(shapes, *axis) : std::nullopt;
  whole.size = 0;
  whole.statistics.reset();
  whole.hash.reset();
  whole.storage.checksums.clear();
  std::int64_t count = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::uint64_t run = *element_count(std::span(shapes[i]).subspan(shape ? *axis : 0));
    whole.storage.slices.push_back({parts[i].storage.file, parts[i].storage.offset, run});
    std::ranges::copy(parts[i].storage.checksums, std::back_inserter(whole.storage.checksums));
    whole.size += parts[i].size;
    count += static_cast<std::int64_t>(run);
  }
  whole.has_shape = shape.has_value();
  if (!shape) whole.geometry = {Format::nd, {count}};
  if (!shape) return whole;
  whole.geometry.shape = *shape;
  settle_original_shape(parts, whole.geometry);
  return whole;
}

// False, without a change, unless each row has a tensor. A classic head numbers its tensors from 0 without gaps, so
// rows and tensors correspond by their order. From then on, the dump is seen as the rest of its run is: by rows, and
// without addresses.
bool add_rows(const Dump& table, Dump& whole) {
  if (whole.tensors.size() < table.tensors.size()) return false;
  const std::span<Tensor> described = std::span(whole.tensors).last(table.tensors.size());
  const auto is_same = [](const Tensor& a, const Tensor& b) { return a.role == b.role && a.size == b.size; };
  if (!std::ranges::equal(described, table.tensors, is_same)) return false;
  for (Tensor& tensor : whole.tensors) tensor.address = 0;
  for (std::size_t i = 0; i < described.size(); ++i) {
    const Tensor& row = table.tensors[i];
    described[i].index = row.index;
    described[i].statistics = row.statistics;
    described[i].counts_known = row.counts_known;
    described[i].l2_norm = row.l2_norm;
    described[i].has_csv_statistics = true;
  }
  whole.op_name = table.op_name;
  // The inputs of an operator that works in place are in an earlier statistics file, which it must still join.
  if (whole.tensors.front().role != Role::input) whole.kind = FileKind::statistics;
  return true;
}

// `slices` are in the order of their data.
Outcome join_operator(const std::vector<Dump*>& slices, const std::string& op_name) {
  const Slicing slicing(*slices[0]);
  if (slicing.slice_count().value_or(slices.size()) != slices.size()) {
    return failure(Status::invalid_param, "there are {} of {}", slices.size(), *slicing.slice_count());
  }
  const auto is_like = [](const Tensor& a, const Tensor& b) { return a.role == b.role && a.data_type == b.data_type; };
  for (const Dump* slice : slices) {
    if (!std::ranges::equal(slice->tensors, slices[0]->tensors, is_like))
      return {Status::invalid_param, "their tensors differ"};
  }
  std::vector<Tensor> tensors;
  for (std::size_t slot = 0; slot < slices[0]->tensors.size(); ++slot) {
    std::vector<Tensor> parts;
    parts.reserve(slices.size());
    for (const Dump* slice : slices) parts.push_back(slice->tensors[slot]);
    tensors.push_back(join_parts(std::move(parts), slicing));
  }
  Dump* const whole = *std::ranges::min_element(slices);  // the earliest
  for (Dump* slice : slices) {
    if (slice != whole) slice->file = nullptr;
  }
  whole->op_name = op_name;
  whole->tensors = std::move(tensors);
  if (slices.size() > 1) whole->context_id = whole->thread_id = std::nullopt;
  return {};
}

// What the files of one run of an operator have in common. MindSpore's end in a format and a type, and each has a time
// of its own.
std::string key_of_run(const Dump& dump) {
  if (dump.op_type.empty()) return dump.op_name;
  const auto fields = split(*dump.file, '.');  // ....<side>.<index>.<format>.<type>.npy
  const bool is_mindspores = fields.size() > 5 && ddgen::from_name<Role>(fields[fields.size() - 5]);
  return is_mindspores ? dump.name.substr(0, dump.name.rfind('.')) : dump.name;
}

}  // namespace

void join_tensor_files(std::vector<Dump>& dumps) {
  const auto holds_one_tensor = [](const Dump& dump) {
    return dump.is_array() && !dump.is_member && dump.tensors.size() == 1;
  };
  std::set<std::string_view> names;
  for (const Dump& dump : dumps) {
    if (holds_one_tensor(dump)) names.insert(dump.op_name);
  }
  if (names.empty()) return;

  // A golden file of a node's input has "input_" before the node's name.
  std::vector<Dump*> inputs;
  for (Dump& dump : dumps) {
    std::string_view node = dump.op_name;
    if (holds_one_tensor(dump) && dump.op_type.empty() && consume_prefix(node, "input_") && names.contains(node)) {
      inputs.push_back(&dump);
    }
  }
  for (Dump* input : inputs) {
    input->op_name.erase(0, std::string_view("input_").size());
    input->tensors[0].role = Role::input;
  }

  std::map<std::string, std::vector<Dump*>> runs;
  std::map<std::tuple<std::string, Role, std::uint32_t>, std::size_t> files_seen;
  for (Dump& dump : dumps) {
    if (!holds_one_tensor(dump)) continue;
    const std::string key = key_of_run(dump);
    const std::size_t run = files_seen[{key, dump.tensors[0].role, dump.tensors[0].index}]++;
    std::vector<Dump*>& wholes = runs[key];
    if (run == wholes.size()) {
      wholes.push_back(&dump);
    } else {
      wholes[run]->insert(std::move(dump.tensors[0]));
      dump.file = nullptr;
    }
  }
  std::erase_if(dumps, is_absorbed);
}

void join_statistics_and_tensors(std::vector<Dump>& dumps) {
  for (std::size_t i = 1; i < dumps.size(); ++i) {
    const bool table_is_first = dumps[i - 1].kind == FileKind::statistics;
    Dump& table = dumps[table_is_first ? i - 1 : i];
    Dump& whole = dumps[table_is_first ? i : i - 1];
    if (table.kind != FileKind::statistics || (whole.kind != FileKind::nano && whole.kind != FileKind::classic) ||
        table.name != whole.name || is_absorbed(table) || table.tensors.empty() || !add_rows(table, whole)) {
      continue;
    }
    table.file = nullptr;
  }
  std::erase_if(dumps, is_absorbed);
}

void join_sides(std::vector<Dump>& dumps) {
  const auto task_of = [](const Dump& dump) {
    return std::tie(dump.task_id, dump.stream_id, dump.context_id, dump.thread_id, dump.kind, dump.op_name);
  };
  std::map<decltype(task_of(dumps[0])), Dump*> awaiting_outputs;
  for (Dump& dump : dumps) {
    if ((dump.kind != FileKind::classic && dump.kind != FileKind::statistics) || dump.tensors.empty()) continue;
    if (dump.tensors.back().role == Role::input) {
      awaiting_outputs[task_of(dump)] = &dump;
      continue;
    }
    const auto inputs = awaiting_outputs.extract(task_of(dump));
    if (inputs.empty() || dump.tensors.front().role != Role::output) continue;
    std::ranges::move(dump.tensors, std::back_inserter(inputs.mapped()->tensors));
    dump.file = nullptr;
  }
  std::erase_if(dumps, is_absorbed);
}

void join_slices(std::vector<Dump>& dumps, std::vector<std::string>& notes) {
  // For each operator and each of its runs, the slices by their number. A number that repeats begins a new run.
  std::map<std::string, std::vector<std::map<std::uint64_t, Dump*>>> operators;
  for (Dump& dump : dumps) {
    const bool has_bytes = dump.kind != FileKind::statistics && dump.kind != FileKind::npy;
    if (!dump.thread_id || !has_bytes || dump.is_overflow_record()) continue;
    const SliceName name = parse_slice_name(dump.op_name);
    const std::uint64_t number = name.number.value_or(*dump.thread_id);
    auto& runs = operators[name.op_name];
    if (runs.empty() || runs.back().contains(number)) runs.emplace_back();
    runs.back()[number] = &dump;
  }
  for (const auto& [op_name, runs] : operators) {
    for (const auto& numbered : runs) {
      std::vector<Dump*> slices;
      slices.reserve(numbered.size());
      for (const auto& [number, slice] : numbered) slices.push_back(slice);
      const FilePath file = slices[0]->file;
      if (const Outcome joined = join_operator(slices, op_name); !joined) {
        notes.push_back(fmt::format("{}: the slices of {} are not joined: {}", *file, op_name, joined.reason()));
      }
    }
  }
  if (!operators.empty()) std::erase_if(dumps, is_absorbed);
}

}  // namespace datadump::store
