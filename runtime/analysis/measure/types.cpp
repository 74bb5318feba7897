#include "runtime/analysis/measure/types.hpp"

#include <cmath>

#include "runtime/analysis/rules/limits.hpp"
#include "runtime/support/text.hpp"
#include "runtime/tensor/numbers.hpp"

namespace datadump::analysis {

double rounding_unit(DataType type) {
  const auto parts = parts_of(type);
  if (!parts || is_integer(*parts->type->encoding)) return 0;
  const DataTypeRow& row = *parts->type;
  if (row.bits > 32) return kFloat64Unit;
  if (row.bits > 16) return kFloat32Unit;
  if (!row.exponent_bits) return 0x1p-3;
  return std::ldexp(1.0, *row.exponent_bits - *row.bits);
}

DataType rounding_type(const store::Dump& dump, const store::Tensor& tensor) {
  const bool is_lowered = dump.call && dump.call->is_lowered && tensor.data_type == DataType::float32;
  return is_lowered ? DataType::float16 : tensor.data_type;
}

bool is_narrow_integer(DataType type) {
  const auto parts = parts_of(type);
  return parts && is_integer(*parts->type->encoding) && parts->type->bits <= 8 && type != DataType::boolean;
}

bool holds_levels(const store::Dump& dump, const store::Tensor& tensor) {
  return tensor.data_type == DataType::int8 || (is_narrow_integer(tensor.data_type) && !dump.name_of(tensor).empty());
}

bool is_made_by_quantiser(DataType type, std::string_view op) {
  return parts_of(type) && rounding_unit(type) == 0 && ascii_lowercase(op).find("quant") != std::string::npos;
}

}  // namespace datadump::analysis
