#include "runtime/store/import/msprobe_tensors.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/store/import/torch_file.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"
#include "runtime/tensor/non_finite.hpp"
#include "schema/containers.hpp"

namespace datadump::store {
namespace {

// torch.bfloat16, or BFloat16 as MindSpore spells it.
DataType type_of_dtype(std::string_view dtype) {
  const std::string label = ascii_lowercase(dtype.substr(dtype.rfind('.') + 1));
  const auto* row = std::ranges::find(kTorchTypeRows, label, &TorchTypeRow::label);
  return row != kTorchTypeRows.end() ? row->data_type : DataType::undefined;
}

// Memory that nothing has written yet holds anything.
bool is_uninitialised(std::string_view type, std::string_view path) {
  if (type.starts_with("empty") || type == "new_empty") return path.starts_with("output");
  const bool fills = type == "fill_" || type == "zero_" || type == "copy_" || type == "__setitem__";
  return (fills && path == "input_args.0") || path == "input_kwargs.out" || path.starts_with("input_kwargs.out.");
}

// Only the extremes show NaN and Inf: the mean and the norm are rounded to the tensor's type, and may overflow.
void set_statistics(const MsprobeTensor& described, Tensor& tensor) {
  const std::uint64_t count = element_count(tensor.geometry.shape).value_or(0);
  const auto is_finite = [](const std::optional<Number>& number) {
    return !std::holds_alternative<double>(*number) || std::isfinite(std::get<double>(*number));
  };
  if (count == 0) tensor.statistics.emplace();
  if (count == 0 || !described.min || !described.max) return;
  tensor.statistics = {.count = count, .min = described.min, .max = described.max, .mean = std::nullopt};
  tensor.counts_known = is_finite(described.min) && is_finite(described.max);
  if (described.mean && std::isfinite(*described.mean)) tensor.statistics->mean = described.mean;
  if (described.norm && std::isfinite(*described.norm)) tensor.l2_norm = std::abs(*described.norm);
}

}  // namespace

Dump dump_of_call(const FilePath& file, const std::string& key) {
  const CallKey call = CallKey::parse(key);
  Dump dump{.kind = FileKind::msprobe,
            .file = file,
            .name = safe_file_name(key),
            .op_type = std::string(call.type()),
            .op_name = key};
  dump.has_hidden_inputs = call.is_module() || call.pass != CallKey::Pass::forward;
  return dump;
}

Role role_in_call(const CallKey& call, std::string_view path) {
  if (is_uninitialised(call.type(), path)) return Role::buffer;
  return call.pass == CallKey::Pass::parameters_grad || path.starts_with("output") ? Role::output : Role::input;
}

Tensor tensor_of_description(const CallKey& call, MsprobeTensor& described) {
  Tensor tensor{.role = role_in_call(call, described.path), .data_type = type_of_dtype(described.dtype)};
  tensor.geometry.shape = std::move(*described.shape);
  tensor.size = byte_size(tensor.data_type, tensor.geometry.shape).value_or(0);
  set_statistics(described, tensor);
  tensor.path = std::move(described.path);
  return tensor;
}

void number_tensors(std::vector<Tensor>& tensors) {
  const auto position_of = [](const Tensor& tensor) {
    std::string_view path = tensor.path;
    const bool is_in_list =
        consume_prefix(path, "input_args.") || consume_prefix(path, "input.") || consume_prefix(path, "output.");
    return is_in_list && tensor.is_operand() ? parse_number<std::uint16_t>(path) : std::nullopt;
  };
  std::array<std::uint32_t, kRoleRows.size()> next{};
  for (const Tensor& tensor : tensors) {
    std::uint32_t& free = next[static_cast<std::size_t>(tensor.role)];
    if (const auto position = position_of(tensor)) free = std::max<std::uint32_t>(free, *position + 1);
  }
  for (Tensor& tensor : tensors) {
    const auto position = position_of(tensor);
    tensor.index = position ? *position : next[static_cast<std::size_t>(tensor.role)]++;
  }
  std::ranges::stable_sort(tensors, {}, [](const Tensor& tensor) { return std::pair(tensor.role, tensor.index); });
}

// A clear flag speaks for all of the call's tensors. One that is set does not say which it means, so it goes to the
// results that can hold a NaN; failing those, to such arguments; failing those too, to a result that stands for the
// call.
void apply_nan_flag(bool is_nan, Dump& dump) {
  const auto flag = [&](Tensor& tensor) {
    tensor.statistics.emplace().count = element_count(tensor.geometry.shape).value_or(0);
    tensor.statistics->nans = is_nan ? 1 : 0;
    tensor.counts_known = !is_nan;
    return tensor.has_only_flag = true;
  };
  bool is_placed = false;
  for (const Role role : {Role::output, Role::input}) {
    for (Tensor& tensor : dump.tensors) {
      if (tensor.role != role || tensor.statistics) continue;
      if (!is_nan || can_be_non_finite(tensor.data_type)) is_placed = flag(tensor);
    }
    if (is_nan && is_placed) return;
  }
  if (!is_nan) return;
  Tensor stand_in{.data_type = DataType::float32, .path = "is_nan"};
  while (dump.find(Role::output, stand_in.index) != nullptr) ++stand_in.index;
  flag(stand_in);
  dump.insert(std::move(stand_in));
}

Result<Tensor> read_tensor_file(const FilePath& path) {
  if (path->ends_with(".npy")) {
    auto file = InputFile::open(path->c_str());
    const auto header = file ? read_npy_header(*file) : file.error();
    if (!header) return header.error();
    return tensor_of_npy(*header, file->size() - file->remaining());
  }
  auto arrays = read_torch_file(path);
  if (!arrays) return arrays.error();
  if (arrays->size() != 1) return refuse(ProblemKind::damaged, "it holds {} tensors instead of one", arrays->size());
  return std::move(arrays->front().tensor);
}

}  // namespace datadump::store
