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
  bool has_null_max = false;  // msprobe did not look at its elements
};

// A member of `data`.
struct MsprobeEntry {
  std::string key;
  std::vector<MsprobeTensor> tensors = {};
  std::optional<bool> is_nan = {};  // the chip's flag, from the task nan_check
};

// What an entry is.
enum class MsprobeFile {
  calls,   // dump.json: an object with a call's arguments and results
  values,  // debug.json: any value that the user saved. A number counts as a tensor of rank 0
};

struct MsprobeVisitor {
  std::function<void(MsprobeEntry&)> entry;
  bool has_task = false;  // is set if the document names its task or level, as msprobe's do
};

// Visits the entries in order. On a failure, those before the damage have been visited.
Outcome read_msprobe_entries(const std::string& path, MsprobeFile kind, MsprobeVisitor& visitor);

// Calls `visit` with each group of a stack.json: keys, and their frames from the innermost out.
Outcome read_msprobe_stacks(
    const std::string& path,
    const std::function<void(const std::vector<std::string>& keys, const std::vector<std::string>& frames)>& visit);

}  // namespace datadump::store
