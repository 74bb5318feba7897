#include "tools/cli/run_source.hpp"

#include <algorithm>

#include "runtime/store/untyped.hpp"
#include "runtime/support/text.hpp"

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

void TypeFlags::declare(Flags& flags, bool with_shape) {
  flags.option("--dtype", "TYPE", data_type_, "What a bare .bin file, or a .npy of type void, holds");
  if (with_shape) flags.option("--shape", "DIMS", shape_, "The shape of a bare .bin file, such as 2,3");
}

Result<store::OpenOptions> TypeFlags::open_options() const {
  store::OpenOptions options;
  if (data_type_.empty())
    return shape_.empty() ? Result(options) : Outcome(Status::invalid_param, "--shape needs --dtype");
  const auto type = store::parse_data_type(data_type_);
  if (!type) return type.error().in("--dtype");
  options.data_type = *type;
  if (shape_.empty()) return options;
  const auto shape = parse_shape(shape_);
  if (!shape) return shape.error();
  options.shape = *shape;
  return options;
}

Result<Shape> parse_shape(std::string_view text) {
  std::string dims(text);
  std::ranges::replace(dims, 'x', ',');
  std::erase_if(dims, [](char byte) { return std::string_view("[]() ").find(byte) != std::string_view::npos; });
  Shape shape;
  for (const std::string_view dim : split(dims, ',')) shape.push_back(parse_number<std::int64_t>(dim).value_or(-1));
  if (shape.size() <= kMaxRank && element_count(shape)) return shape;
  return failure(Status::invalid_param, "--shape: '{}' is not a shape such as 2,3", text);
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

int PathCommand::run() {
  const auto filter = filter_flags_.filter();
  if (!filter) return fail(filter.error());
  auto options = type_flags_.open_options();
  if (!options) return fail(options.error());
  options->use_index = !no_index_;
  options->steps = filter->steps;
  options->progress = terminal_progress();
  return run_on(*options, *filter);
}

int ListingCommand::run_on(const store::OpenOptions& options, const store::Filter& filter) {
  const auto run = open_with_notes(path(), options);
  return run ? read(*run, filter) : fail(run.error());
}

void PathCommand::declare_source(Flags& flags) {
  flags.argument("PATH", path_, "A dump file, or a directory with dumps at any depth");
  filter_flags_.declare(flags);
  type_flags_.declare(flags);
  flags.flag("--no-index", no_index_, "Read the files even if there is an index").json(json_);
}

}  // namespace datadump::cli
