#pragma once

#include <optional>
#include <string>
#include <utility>

#include "runtime/store/run.hpp"
#include "runtime/store/untyped.hpp"
#include "tools/python/native/boundary.hpp"

namespace datadump::python {

// The type and the shape of tensors whose files do not say.
using Untyped = std::pair<std::optional<std::string>, std::optional<Shape>>;

inline store::OpenOptions open_options(const Untyped& untyped) {
  const auto& [type_name, shape] = untyped;
  if (shape && (!type_name || shape->size() > kMaxRank))
    throw py::value_error("shape needs dtype, and at most 32 axes");
  store::OpenOptions options{.progress = interruptible(), .shape = shape};
  if (!type_name) return options;
  const auto type = store::parse_data_type(*type_name);
  if (!type) throw py::value_error(type.error().in("dtype").reason());
  options.data_type = *type;
  return options;
}

}  // namespace datadump::python
