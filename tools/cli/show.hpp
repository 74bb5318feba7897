// The parts of `datadump show`.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/store/dump.hpp"
#include "runtime/support/json_writer.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::cli {

// Prints a file that is no dump but has a decoder here, and returns the exit status. Nothing for any other file.
std::optional<int> show_dump_info(const std::string& path, bool as_json);

// Which elements of a tensor to print.
struct ValueChoice {
  std::optional<std::string> slice;  // as in NumPy, without steps; absent for a glance at the ends
  bool stored = false;
};

Outcome print_values(const store::Tensor& tensor, const ValueChoice& choice);
// Adds "values" as nested lists. Without a slice, only for a tensor that a glance would show whole.
Outcome write_values(JsonWriter& json, const store::Tensor& tensor, const ValueChoice& choice);

}  // namespace datadump::cli
