#include "tools/cli/run_source.hpp"

#include <algorithm>

namespace datadump::cli {

void FilterFlags::declare(Flags& flags) {
  flags.option("--op", "NAME", filter_.op_names, "Only these operators; * and ? are wildcards");
  flags.option("--type", "TYPE", filter_.op_types, "Only operators of these types");
  flags.option("--model", "NAME", filter_.models, "Only these models");
  flags.option("--step", "LIST", steps_, "Only these steps, such as 0,5,10-20");
  flags.option("--device", "LIST", devices_, "Only these devices");
  flags.option("--side", "SIDE", side_, "Only inputs, or only outputs").one_of({"input", "output"});
  flags.option("--index", "N", filter_.index, "Only the input or output of this number");
}

Result<store::Filter> FilterFlags::filter() const {
  store::Filter filter = filter_;
  const auto steps = ranges_of("--step", steps_);
  if (!steps) return steps.error();
  const auto devices = ranges_of("--device", devices_);
  if (!devices) return devices.error();
  filter.steps = *steps;
  filter.devices = *devices;
  filter.role = ddgen::from_name<store::Role>(side_);
  return filter;
}

Result<std::vector<store::NumberRange>> ranges_of(std::string_view option, const std::vector<std::string>& texts) {
  if (texts.empty()) return std::vector<store::NumberRange>();
  auto ranges = store::parse_ranges(fmt::format("{}", fmt::join(texts, ",")));
  return ranges ? std::move(ranges) : ranges.error().in(option);
}

Result<store::Run> open_with_notes(const std::string& path, store::OpenOptions options) {
  options.progress = terminal_progress();
  auto run = store::open_run(path, options);
  if (run) print_notes(store::notes_of(*run));
  return run;
}

int RunReader::run() {
  const auto filter = filter_flags_.filter();
  if (!filter) return fail(filter.error());
  const auto run = open_with_notes(path_, {.use_index = !no_index_, .is_unremarkable = skippable(*filter)});
  return run ? read(*run, *filter) : fail(run.error());
}

void RunReader::declare_source(Flags& flags) {
  flags.argument("PATH", path_, "A dump file, or a directory with dumps at any depth");
  filter_flags_.declare(flags);
  flags.flag("--no-index", no_index_, "Read the files even if there is an index").json(json_);
}

void print_next_command(const std::string& run, std::initializer_list<const store::Dump*> dumps) {
  const store::Dump& first = **dumps.begin();
  if (std::ranges::none_of(first.tensors, [](const store::Tensor& tensor) { return tensor.storage.file != nullptr; }))
    return print_line("Next: these are only statistics. Dump the tensors of {} with dump_mode all.", first.op_name);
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

}  // namespace datadump::cli
