// The tensors of one of msprobe's calls, whether a JSON file describes them or only their files' names do.
#pragma once

#include <string>
#include <vector>

#include "runtime/store/call_key.hpp"
#include "runtime/store/dump.hpp"
#include "runtime/store/import/msprobe_json.hpp"

namespace datadump::store {

// Without tensors.
Dump dump_of_call(const FilePath& file, const std::string& key);

// `path` is as in a dump.json, such as "input_args.0".
Role role_in_call(const CallKey& call, std::string_view path);

// With its statistics, and without a file. It takes the shape and the path of `described`.
Tensor tensor_of_description(const CallKey& call, MsprobeTensor& described);

// Gives each its index from its path, and sorts them. One that is an argument or a result by itself has that position.
void number_tensors(std::vector<Tensor>& tensors);

// For the task nan_check, which has one flag for a call and no statistics.
void apply_nan_flag(bool is_nan, Dump& dump);

// Reads the head of a .pt or .npy file of one tensor. The storage gets no file, and no failure repeats the path.
Result<Tensor> read_tensor_file(const FilePath& path);

}  // namespace datadump::store
