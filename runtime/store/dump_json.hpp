// The members that every command's JSON gives a dump, a tensor and statistics.
#pragma once

#include "runtime/store/dump.hpp"
#include "runtime/support/json_writer.hpp"

namespace datadump::store {

void write_json_fields(JsonWriter& json, const Place& place);
// With those of its place, and without its tensors.
void write_json_fields(JsonWriter& json, const Dump& dump);
void write_json_fields(JsonWriter& json, const Tensor& tensor);
// `tensor` is the one that they are of.
void write_json_fields(JsonWriter& json, const Statistics& statistics, const Tensor& tensor);

}  // namespace datadump::store
