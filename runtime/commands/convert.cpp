#include "runtime/commands/convert.hpp"

#include <xxhash.h>

#include <algorithm>
#include <climits>
#include <map>
#include <set>

#include "runtime/commands/tensor_export.hpp"
#include "runtime/format/mapping_csv.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/output_file.hpp"
#include "runtime/support/sources.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

namespace fs = std::filesystem;
using store::Dump;
using store::Role;
using store::Tensor;

struct Job {
  enum class Kind { npy, bare_elements, overflow_record };

  Kind kind;
  ConvertedFile file;
  Export arrangement;
  std::string long_name = {};  // if the file could not have it
  Outcome outcome = {};
};

std::string ending_of(const Tensor& tensor, const Export& arrangement, DataType type, Ending ending) {
  if (tensor.role == Role::buffer) return fmt::format("l1buffer.{}.bin", tensor.index);
  if (tensor.role == Role::workspace) return fmt::format("space.{}.bin", tensor.index);
  const Shape dims = arrangement.shape.empty() ? Shape{1} : arrangement.shape;
  const std::string format = flat_name(format_label(arrangement.format));
  switch (ending) {
    case Ending::npy: break;
    case Ending::npy_with_shape: return fmt::format("{}.{}.npy", tensor.slot(), fmt::join(dims, "x"));
    case Ending::npy_with_format: return fmt::format("{}.{}.npy", tensor.slot(), format);
    case Ending::bin:
      return fmt::format("{}.{}.{}.{}.bin", tensor.slot(), fmt::join(dims, "_"), store::type_label(type), format);
  }
  return tensor.slot() + ".npy";
}

// Names from mapping.csv are any text, so each field is made safe again.
void choose_path(const std::string& ending, const ConvertOptions& options, Job& job) {
  std::string name;
  for (const std::string_view field : split(job.file.dump->name, '.')) name.append(flat_name(field)).append(".");
  name += ending;
  if (name.size() > NAME_MAX) {
    const XXH128_hash_t hash = XXH3_128bits(name.data(), name.size());
    job.long_name = std::exchange(
        name, fmt::format("{:016x}{:016x}{}", hash.high64, hash.low64, fs::path(ending).extension().native()));
  }
  job.file.path = options.output / job.file.dump->place->directory / name;
}

Result<Job> plan_job(const Dump& dump, const Tensor& tensor, const ConvertOptions& options) {
  const bool is_record = dump.is_overflow_record() && tensor.role == Role::output;
  auto arrangement =
      options.stored || is_record ? stored_export(tensor) : plan_export(tensor, options.format, options.shape);
  if (!arrangement) return arrangement.error();
  const DataType own = store::element_type(tensor);
  const bool bare = options.ending == Ending::bin || !tensor.is_operand();
  const DataType type = bare && describe(own)->bits >= 8 ? own : *numpy_type(own);
  const Job::Kind kind = is_record ? Job::Kind::overflow_record : bare ? Job::Kind::bare_elements : Job::Kind::npy;
  Job job{kind, {{}, &dump, &tensor, type, arrangement->shape}, std::move(*arrangement)};
  choose_path(is_record ? tensor.slot() + ".json" : ending_of(tensor, job.arrangement, type, options.ending), options,
              job);

  return job;
}

Outcome convert_one(const Job& job) {
  const ConvertedFile& file = job.file;
  if (job.kind != Job::Kind::overflow_record) {
    return write_export(*file.tensor, job.arrangement, file.data_type, job.kind == Job::Kind::npy, file.path);
  }
  const auto record = store::read_overflow_record(*file.tensor);
  if (!record) return record.error();
  JsonWriter json;
  record->write_json(json);
  return write_whole_file(file.path, bytes_of(json.take() + '\n'));
}

// Keeps the rows that an earlier conversion left.
Outcome add_to_mapping(const fs::path& directory, const std::vector<const Job*>& jobs) {
  const fs::path path = directory / kMappingFileName;
  std::error_code ignored;
  auto text = fs::exists(path, ignored) ? read_mapping(path) : std::string();
  if (!text) return text.error().in(path.native());
  const std::string earlier = *text;
  const auto known = parse_mapping(*text);
  if (!text->empty() && !text->ends_with('\n')) *text += '\n';
  for (const Job* job : jobs) {
    if (!known.contains(job->file.path.filename()))
      *text += mapping_row(job->file.path.filename().native(), job->long_name);
  }
  return write_whole_file(path, bytes_of(*text), /*signature=*/earlier);
}

std::vector<Job> plan_jobs(const std::vector<const Dump*>& dumps, const ConvertOptions& options,
                           ConvertResult& result) {
  std::vector<Job> jobs;
  std::set<std::string> taken;
  for (const Dump* dump : dumps) {
    for (const Tensor& tensor : dump->tensors) {
      if (!options.filter.keeps(tensor) || !tensor.problem.empty() || !tensor.storage.file) continue;
      const auto about = [&](std::string_view text) {
        return fmt::format("{}: {}: {}", *tensor.storage.file, tensor.slot(), text);
      };
      auto job = plan_job(*dump, tensor, options);
      if (job && !taken.insert(job->file.path).second) {
        job = failure(Status::invalid_param, "another dump also converts to {}", job->file.path.native());
      }
      if (!job) {
        result.errors.push_back(about(job.error().reason()));
        continue;
      }
      if (!job->arrangement.note.empty()) result.notes.push_back(about(job->arrangement.note));
      jobs.push_back(std::move(*job));
    }
  }
  return jobs;
}

}  // namespace

Result<std::vector<const Dump*>> dumps_to_convert(std::span<const store::Run> runs, const ConvertOptions& options,
                                                  std::vector<std::string>& errors) {
  if (options.output.empty()) return Outcome(Status::invalid_param, "the output directory has no name");
  std::vector<const Dump*> dumps;
  Outcome none_selected;
  for (const store::Run& run : runs) {
    const auto selected = store::select(run, options.filter);
    if (!selected) none_selected = selected.error();
    if (!selected) continue;
    dumps.insert(dumps.end(), selected->begin(), selected->end());
    std::ranges::move(store::problems_of(run, *selected, options.filter), std::back_inserter(errors));
  }
  if (dumps.empty() && !none_selected) return none_selected;
  return dumps;
}

Result<store::Unfinished> begin_conversion(std::span<const store::Run> runs, const std::vector<const Dump*>& dumps,
                                           const ConvertOptions& options) {
  const store::Filter& filter = options.filter;
  std::string identity = fmt::format("{}|{}|{}|{}|{}", fmt::join(filter.op_names, "|"), fmt::join(filter.op_types, "|"),
                                     fmt::join(filter.models, "|"), filter.role ? name(*filter.role) : "",
                                     filter.index.value_or(UINT64_MAX));
  for (const auto* ranges : {&filter.steps, &filter.devices}) {
    identity += '|';
    for (const auto& [first, last] : *ranges) identity += fmt::format(" {}-{}", first, last);
  }
  std::error_code error;
  bool is_in_place = false;  // then the originals lie beside whatever is missing
  for (const store::Run& run : runs) {
    std::ranges::for_each(run.dumps, store::add_to_sources);
    identity += fs::weakly_canonical(run.path, error);
    is_in_place =
        is_in_place || fs::equivalent(run.is_file ? run.path.parent_path() / "." : run.path, options.output, error);
  }
  std::set<fs::path> models;
  const store::Place* last = nullptr;
  for (const Dump* dump : dumps) {
    if (is_in_place || std::exchange(last, dump->place) == dump->place) continue;
    const fs::path directory = last->directory;
    const bool is_step = last->step && parse_number<std::uint64_t>(directory.filename().native()) == last->step;
    models.insert(options.output / (is_step ? directory.parent_path() : directory));
  }
  return store::Unfinished::begin(models, "convert", identity);
}

void end_conversion(const store::Unfinished& marks, const ConvertResult& result) {
  if (result.errors.empty() && !result.files.empty()) marks.finish();
  if (result.files.empty()) marks.withdraw();
}

Result<ConvertResult> convert(std::span<const store::Run> runs, const ConvertOptions& options) {
  const SourceScope sources;
  ConvertResult result;
  for (const store::Run& run : runs) run.add_to(result.keep_alive);
  const auto dumps = dumps_to_convert(runs, options, result.errors);
  if (!dumps) return dumps.error();
  std::vector<Job> jobs = plan_jobs(*dumps, options, result);

  const auto without_bytes = static_cast<std::size_t>(std::ranges::count_if(*dumps, &Dump::is_statistics_file));
  if (jobs.empty() && result.errors.empty()) {
    return failure(Status::invalid_param, "there is no tensor to convert{}",
                   without_bytes > 0 ? ", only statistics" : "");
  }
  if (without_bytes > 0)
    result.notes.push_back(fmt::format("left out {} with only statistics", counted(without_bytes, "dump")));
  if (jobs.empty()) return result;
  const auto marks = begin_conversion(runs, *dumps, options);
  if (!marks) return marks.error();
  parallel_for(jobs.size(), [&](std::size_t i) { jobs[i].outcome = convert_one(jobs[i]); },
               {options.progress, "converting", kMaxExportThreads});
  std::map<fs::path, std::vector<const Job*>> renamed;
  for (const Job& job : jobs) {
    job.outcome ? result.files.push_back(job.file) : result.errors.push_back(job.outcome.reason());
    if (job.outcome && !job.long_name.empty()) renamed[job.file.path.parent_path()].push_back(&job);
  }
  for (const auto& [directory, its_jobs] : renamed) {
    if (const Outcome added = add_to_mapping(directory, its_jobs); !added) result.errors.push_back(added.reason());
  }
  end_conversion(*marks, result);
  return result;
}

}  // namespace datadump::analysis
