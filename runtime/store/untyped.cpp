#include "runtime/store/untyped.hpp"

#include <algorithm>

#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"
#include "runtime/tensor/codes.hpp"

namespace datadump::store {

void mark_untyped(Tensor& tensor, std::string_view why) {
  tensor.is_untyped = true;
  tensor.set_problem(
      refuse(ProblemKind::unsupported, "{}; give --dtype{}", why, tensor.has_shape ? "" : ", and perhaps --shape"));
}

Outcome give_type(Tensor& tensor, DataType type, const std::optional<Shape>& shape) {
  if (!parts_of(type))
    return refuse(ProblemKind::unsupported, "the values of {} are not established", type_label(type));
  const Shape vector{static_cast<std::int64_t>(tensor.size * 8 / *describe(type)->bits)};
  const Shape chosen = tensor.has_shape ? tensor.geometry.shape : shape.value_or(vector);
  if (byte_size(type, chosen) != tensor.size)
    return refuse(ProblemKind::damaged, "its {} bytes are not a {} of {}", tensor.size, type_label(type),
                  shape_text(chosen));
  tensor.data_type = type;
  tensor.geometry.shape = chosen;
  tensor.has_shape = tensor.has_shape || shape;
  tensor.is_untyped = false;
  tensor.set_problem({});
  return {};
}

Result<DataType> parse_data_type(std::string_view text) {
  constexpr std::pair<std::string_view, DataType> kOtherNames[] = {
      {"half", DataType::float16},  {"fp16", DataType::float16}, {"bf16", DataType::bfloat16},
      {"float", DataType::float32}, {"fp32", DataType::float32}, {"double", DataType::float64},
      {"fp64", DataType::float64},  {"bool", DataType::boolean}};
  const std::string lower = ascii_lowercase(trimmed(text));
  std::string_view word = std::string_view(lower).substr(lower.rfind('.') + 1);
  consume_prefix(word, "dt_");
  consume_suffix(word, "_t");
  if (const auto type = ddgen::from_name<DataType>(word); type && parts_of(*type)) return *type;
  const auto* other = std::ranges::find(kOtherNames, word, &std::pair<std::string_view, DataType>::first);
  if (other != std::end(kOtherNames)) return other->second;
  return refuse("'{}' is not a type such as float16, bfloat16 or int32", text);
}

}  // namespace datadump::store
