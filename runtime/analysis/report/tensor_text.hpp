// How commands name a tensor, and point to it.
#pragma once

#include <string>
#include <vector>

#include "runtime/analysis/report/terminal.hpp"
#include "runtime/store/dump.hpp"

namespace datadump {

// Prints the command that turns the tensors of these operators, which are of one step, into .npy files.
void print_next_command(const std::string& run, std::initializer_list<const store::Dump*> dumps);

// A table whose rows begin with where a tensor belongs: its place, operator and slot.
Table tensor_table(std::initializer_list<std::string> more_headers);
std::vector<std::string> tensor_row(const store::Place& place, std::string_view op_name, std::string_view op_type,
                                    std::string slot, std::initializer_list<std::string> more_cells);
std::vector<std::string> tensor_row(const store::Dump& dump, const store::Tensor& tensor,
                                    std::initializer_list<std::string> more_cells);

}  // namespace datadump
