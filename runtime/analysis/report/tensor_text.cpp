#include "runtime/analysis/report/tensor_text.hpp"

#include <algorithm>

namespace datadump {

void print_next_command(const std::string& run, std::initializer_list<const store::Dump*> dumps) {
  const store::Dump& first = **dumps.begin();
  if (std::ranges::none_of(first.tensors, [](const store::Tensor& tensor) { return tensor.storage.file != nullptr; }))
    return print_line("Next: these are only statistics. Dump the tensors of {} with {}.", first.op_name,
                      first.setting_for_elements());
  std::string command = "datadump convert " + shell_word(run);
  for (const store::Dump* dump : dumps) {
    if (dump != nullptr) command += (dump->op_name.starts_with('-') ? " --op=" : " --op ") + shell_word(dump->op_name);
  }
  if (first.place->device) command += fmt::format(" --device {}", *first.place->device);
  if (first.place->step) command += fmt::format(" --step {}", *first.place->step);
  print_line("Next, for its tensors as .npy: {} -o suspect", command);
}

Table tensor_table(std::initializer_list<std::string> more_headers) {
  std::vector<std::string> headers{"UNDER", ">DEVICE", "MODEL", ">STEP", "OPERATOR", "TYPE", "SLOT"};
  headers.insert(headers.end(), more_headers);
  return Table(std::move(headers));
}

std::vector<std::string> tensor_row(const store::Place& place, std::string_view op_name, std::string_view op_type,
                                    std::string slot, std::initializer_list<std::string> more_cells) {
  const auto number = [](std::optional<std::uint64_t> value) { return value ? std::to_string(*value) : ""; };
  std::vector<std::string> cells{place.prefix,         number(place.device), place.model,    number(place.step),
                                 std::string(op_name), std::string(op_type), std::move(slot)};
  cells.insert(cells.end(), more_cells);
  return cells;
}

std::vector<std::string> tensor_row(const store::Dump& dump, const store::Tensor& tensor,
                                    std::initializer_list<std::string> more_cells) {
  return tensor_row(*dump.place, dump.op_name, dump.op_type, tensor.slot(), more_cells);
}

}  // namespace datadump
