#include "runtime/store/dump.hpp"

#include <algorithm>

#include "runtime/format/overflow_record.hpp"
#include "runtime/store/call_key.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"
#include "runtime/tensor/codes.hpp"

namespace datadump::store {
namespace {

// GE rounds a tensor's bytes up to 32 and adds 32, so more than this cannot be a scalar.
constexpr std::uint64_t kLargestScalarSize = 64;

std::pair<Role, std::uint32_t> slot_of(const Tensor& tensor) { return {tensor.role, tensor.index}; }

}  // namespace

Outcome Storage::verify() const {
  for (const auto& checksum : checksums) {
    if (Outcome verified = checksum->verify(); !verified) return verified;
  }
  return {};
}

void Dump::set_call(Call declared) {
  call = std::make_shared<const Call>(std::move(declared));
  if (!call->source.empty()) source = {call, &call->source};
}

void Dump::insert(Tensor tensor) {
  const auto at = std::ranges::upper_bound(tensors, slot_of(tensor), {}, slot_of);
  tensors.insert(at, std::move(tensor));
}

const Tensor* Dump::find(Role role, std::uint32_t index) const {
  const auto found = std::ranges::lower_bound(tensors, std::pair(role, index), {}, slot_of);
  return found != tensors.end() && slot_of(*found) == std::pair(role, index) ? &*found : nullptr;
}

bool Dump::has_plain_name() const {
  constexpr std::uint64_t kLeastTime = 1000;  // a smaller number may be that of a layer
  const std::string_view in_file = file ? std::string_view(*file).substr(file->rfind('/') + 1) : "";
  return is_array() && !is_member && time_us < kLeastTime && in_file.substr(0, in_file.rfind('.')) == name;
}

Tensor tensor_in_memory(FilePath label, DataType type, Shape shape, Buffer bytes) {
  const std::uint64_t size = bytes.size();
  return {.data_type = type,
          .geometry = {.shape = std::move(shape)},
          .size = size,
          .storage = {.file = std::move(label), .memory = std::make_shared<const Buffer>(std::move(bytes))}};
}

std::string_view Dump::scope() const {
  const std::string_view stem = std::string_view(op_name).substr(0, op_name.rfind('.'));
  const std::size_t end = stem.rfind('.');
  return stem.substr(0, end == std::string_view::npos ? 0 : end);
}

std::string_view Dump::name_of(const Tensor& tensor) const {
  if (!call) return {};
  const auto found = std::ranges::find_if(call->names, [&](const TensorName& each) {
    return each.index == tensor.index && each.is_output == (tensor.role == Role::output);
  });
  return found != call->names.end() ? found->name : std::string_view();
}

std::optional<std::string_view> Dump::gradient_scope() const {
  const std::string_view path = op_name;
  if (kind == FileKind::msprobe)
    return CallKey::parse(path).pass == CallKey::Pass::parameters_grad ? std::optional(path) : std::nullopt;
  if (!call) return std::nullopt;
  // A capture names them MODULE.backward.OPERATOR.COUNT and MODULE.PARAMETER.grad.OPERATOR.COUNT.
  const std::vector<std::string_view> parts = split(path, '.');
  const std::string_view pass = parts.size() >= 3 ? parts[parts.size() - 3] : "";
  if (pass != "backward" && (pass != "grad" || parts.size() < 4)) return std::nullopt;
  return path.substr(0, parts[parts.size() - (pass == "grad" ? 4 : 3)].data() - path.data());
}

bool Dump::is_overflow_record() const { return op_type == kOverflowOpType && kind != FileKind::statistics; }

std::string_view Dump::op_name_in_file() const {
  const std::string_view rest = std::string_view(name).substr(name.find('.') + 1);
  const std::string_view field = rest.substr(0, rest.find('.'));
  const bool lost_its_scope =
      task_id && field.size() < op_name.size() && op_name[op_name.size() - field.size() - 1] == '/';
  return lost_its_scope && flat_name(op_name).ends_with(field) ? field : op_name;
}

std::string type_label(DataType type) {
  if (type == DataType::boolean) return "bool";
  return is_known(type) ? std::string(name(type)) : fmt::format("type {}", static_cast<int>(type));
}

std::string place_text(const Place& place) {
  std::vector<std::string> parts;
  if (!place.prefix.empty()) parts.push_back(place.prefix);
  if (place.device) parts.push_back(fmt::format("device {}", *place.device));
  if (!place.model.empty()) parts.push_back("model " + place.model);
  if (place.step) parts.push_back(fmt::format("step {}", *place.step));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string operator_text(std::string_view op_name, std::string_view op_type, const Place& place) {
  const std::string where = place_text(place);
  if (op_type.empty() && where.empty()) return std::string(op_name);
  return fmt::format("{} ({}{}{})", op_name, op_type, op_type.empty() || where.empty() ? "" : "; ", where);
}

std::string problem_text(const Dump& dump) { return fmt::format("{}: {}", *dump.file, dump.problem); }

std::string problem_text(const Dump& dump, const Tensor& tensor) {
  return fmt::format("{}: {}{}", *tensor.storage.file, dump.is_array() ? "" : tensor.slot() + ": ", tensor.problem);
}

void settle_shape(Tensor& tensor) {
  Shape& shape = tensor.geometry.shape;
  std::optional<Shape>& original = tensor.geometry.original_shape;
  if (original && original->size() > kMaxRank) original.reset();
  if (shape.size() > kMaxRank) {
    tensor.set_problem(refuse(ProblemKind::too_large, "rank {} is above the limit of {}", shape.size(), kMaxRank));
    shape = {0};
  }
  if (!parts_of(tensor.data_type)) return;  // only its bytes will be offered

  const auto capacity = static_cast<std::int64_t>(ddgen::exact(tensor.size) * 8 / *describe(tensor.data_type)->bits);
  const auto unknown = std::ranges::find_if(shape, [](std::int64_t dim) { return dim < 0; });
  if (unknown != shape.end()) {
    *unknown = 1;
    const auto others = static_cast<std::int64_t>(element_count(shape).value_or(0));
    tensor.has_shape = others > 0 && capacity % others == 0;
    if (tensor.has_shape) *unknown = capacity / others;
  } else if (shape.empty()) {
    const bool is_scalar =
        capacity > 0 && tensor.size <= (tensor.has_shape ? kLargestScalarSize : code_width(tensor.data_type));
    tensor.has_shape = is_scalar;
  } else if (tensor.size == 0 && element_count(shape) != 0) {  // an optional operand that was not given
    tensor.has_shape = false;
    original.reset();
  }
  if (!tensor.has_shape) shape = {capacity};

  const auto needed = byte_size(tensor.data_type, shape);
  if (needed && *needed <= tensor.size) return;
  tensor.set_problem(refuse(ProblemKind::damaged, "{} {} needs {} bytes, but the file gives it {}",
                            type_label(tensor.data_type), shape_text(shape),
                            needed ? fmt::to_string(*needed) : "more than 2^64", tensor.size));
}

}  // namespace datadump::store
