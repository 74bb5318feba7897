#include <algorithm>

#include "runtime/commands/merge_views.hpp"
#include "runtime/support/json_writer.hpp"
#include "runtime/support/sources.hpp"
#include "runtime/support/text.hpp"
#include "tools/cli/run_source.hpp"

namespace datadump::cli {
namespace {

using analysis::Ending;

class ConvertCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.argument("PATH", paths_, "Dump files, or directories with dumps at any depth");
    flags.option("-o,--output", "DIR", output_, "Where to write").required();
    flags.flag("--stored", stored_, "Keep the stored layout, with its padding");
    flags.option("--format", "FORMAT", format_, "An axis order such as NCHW, or ND or FRACTAL_Z").excludes("--stored");
    flags.option("--shape", "DIMS", shape_, "The original shape, for files that lack it").excludes("--stored");
    flags.option("--as", "KIND", kind_, "npy; the same with the shape or the format in its name; or bare elements");
    flags.one_of({"npy", "npy-shape", "npy-format", "bin"});
    flags.flag("--merge", merge_, "Merge the views of .tdump files into their raw tensors, as raw_<id>.npy");
    flags.excludes("--stored").excludes("--format").excludes("--shape").excludes("--as");
    type_flags_.declare(flags, /*with_shape=*/false);
    filter_flags_.declare(flags);
    flags.json(json_).footer(R"(Writes <dump name>.<input|output>.<i>.npy, in the logical layout.
A call with msaccucmp's -d is taken in msaccucmp's spelling: -out -f -s -i -o -t.

Examples:
  datadump convert dumps -o arrays --op conv1 --side output
  datadump convert Conv2D.conv1.3.2.1700000000000000 -o . --format NHWC)");
  }

  int run() override {
    const auto options = options_from_flags();
    if (!options) return fail(options.error());
    auto opening = type_flags_.open_options();
    if (!opening) return fail(opening.error());
    opening->use_index = false;
    opening->steps = options->filter.steps;
    const SourceScope sources;
    std::vector<store::Run> runs;
    std::vector<std::string> errors;
    for (const std::string& path : paths_) {
      auto run = open_with_notes(path, *opening);
      run ? runs.push_back(std::move(*run)) : errors.push_back(run.error().reason());
    }
    if (runs.empty()) return print_errors(errors, kExitNotDone);

    const auto result = (merge_ ? analysis::merge_views : analysis::convert)(runs, *options);
    if (!result) errors.push_back(result.error().reason());
    if (!result) return print_errors(errors, kExitNotDone);
    errors.insert(errors.end(), result->errors.begin(), result->errors.end());
    print_notes(result->notes);
    if (json_) print_json(result->files);
    if (!json_) print_line("Wrote {} to {}", counted(result->files.size(), "file"), output_);
    return print_errors(errors, kExitFine);
  }

 private:
  [[nodiscard]] Result<analysis::ConvertOptions> options_from_flags() const {
    const auto filter = filter_flags_.filter();
    if (!filter) return filter.error();
    analysis::ConvertOptions options{output_, *filter, stored_, format_from_label(format_)};
    if (!format_.empty() && !options.format)
      return failure(Status::invalid_param, "--format: there is no format '{}'", format_);
    if (!shape_.empty()) {
      const auto shape = parse_shape(shape_);
      if (!shape) return shape.error();
      options.shape = *shape;
    }
    options.ending = kind_ == "bin"          ? Ending::bin
                     : kind_ == "npy-shape"  ? Ending::npy_with_shape
                     : kind_ == "npy-format" ? Ending::npy_with_format
                                             : Ending::npy;
    options.progress = terminal_progress();
    return options;
  }

  static void print_json(const std::vector<analysis::ConvertedFile>& files) {
    JsonWriter json(stdout);
    json.array([&] {
      for (const analysis::ConvertedFile& file : files) {
        json.object([&] {
          json.field("file", file.path.native()).field("source", *file.tensor->storage.file);
          json.field("op_name", file.dump->op_name).field("slot", file.tensor->slot());
          json.field("dtype", store::type_label(file.data_type)).field("shape", file.shape);
        });
      }
    });
  }

  std::vector<std::string> paths_;
  std::string output_;
  std::string format_;
  std::string shape_;
  std::string kind_;
  FilterFlags filter_flags_;
  TypeFlags type_flags_;
  bool stored_ = false;
  bool merge_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_convert_command() { return std::make_unique<ConvertCommand>(); }

}  // namespace datadump::cli
