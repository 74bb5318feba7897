// What a type says about the numbers that it holds.
#pragma once

#include "runtime/store/dump.hpp"

namespace datadump::analysis {

// The relative error that one sound operator may add in this type. 0 for integers.
double rounding_unit(DataType type);
// The type as which an operator may round a tensor: its own, or float16 where the device has lowered float32.
DataType rounding_type(const store::Dump& dump, const store::Tensor& tensor);
// Integers of up to 8 bits, which is how quantised values are stored.
bool is_narrow_integer(DataType type);
// Whether it holds the levels of quantised values: in int8, or in another narrow integer that the model has a name for.
bool holds_levels(const store::Dump& dump, const store::Tensor& tensor);
// Whether these are integers that an operator of this name or type has quantised.
bool is_made_by_quantiser(DataType type, std::string_view op);

}  // namespace datadump::analysis
