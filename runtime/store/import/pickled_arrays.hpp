// NumPy's arrays, as a pickle holds them.
#pragma once

#include <optional>

#include "runtime/store/dump.hpp"
#include "runtime/store/import/pickle.hpp"

namespace datadump::store {

// Whether `value` is the call that makes an array.
[[nodiscard]] bool is_pickled_array(const Pickle::Value& value);

// The list of the elements of an array of objects, or null for any other array.
const Pickle::Value* objects_of_array(const Pickle::Value& array);

// A tensor in memory, which may have a problem. Nothing for an array that holds no numbers, such as one of strings.
std::optional<Tensor> tensor_of_array(const Pickle::Value& array);

}  // namespace datadump::store
