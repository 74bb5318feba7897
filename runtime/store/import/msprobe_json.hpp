// The JSON files of msprobe. They are Python's JSON, with bare NaN and Infinity, and are read as they stream by.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/support/outcome.hpp"
#include "runtime/tensor/elements.hpp"
#include "runtime/tensor/statistics.hpp"

namespace datadump::store {

// An object with a dtype and a shape.
struct MsprobeTensor {
  std::string path;  // from its entry, such as "input_args.0" or "parameters.weight"
  std::string dtype = {};
  std::optional<Shape> shape = {};
  std::optional<Number> max = {}, min = {};
  std::optional<double> mean = {}, norm = {};
  std::string data_name = {};
};

// Calls `visit` with each key of `data` in a dump.json, in order, and the tensors of its entry. On a failure, the
// entries before the damage have been visited.
Outcome read_msprobe_dump(const std::string& path,
                          const std::function<void(const std::string& key, std::vector<MsprobeTensor>&)>& visit);

// Calls `visit` with each group of a stack.json: keys, and their frames from the innermost out.
Outcome read_msprobe_stacks(
    const std::string& path,
    const std::function<void(const std::vector<std::string>& keys, const std::vector<std::string>& frames)>& visit);

}  // namespace datadump::store
