#include "tools/cli/run_source.hpp"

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

}  // namespace datadump::cli
