#include "runtime/store/run_reader.hpp"

#include <algorithm>
#include <atomic>
#include <tuple>

#include "runtime/format/kernel_file_name.hpp"
#include "runtime/store/array_order.hpp"
#include "runtime/store/import/importers.hpp"
#include "runtime/store/names.hpp"
#include "runtime/store/recordings.hpp"
#include "runtime/store/untyped.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/sources.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

using DumpsOfFile = std::vector<Dump>;

// What the files and the packs have of one directory, earliest first.
std::vector<Dump> sorted_by_time(std::span<DumpsOfFile> files, std::span<Dump> packed) {
  std::vector<std::pair<std::uint64_t, Dump*>> order;
  order.reserve(files.size() + packed.size());
  for (Dump& dump : packed) order.emplace_back(dump.time_us, &dump);
  for (DumpsOfFile& file : files) {
    for (Dump& dump : file) order.emplace_back(dump.time_us, &dump);
  }
  std::ranges::stable_sort(order, [](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first < b.first;
    const auto& [x, y] = std::tie(*a.second, *b.second);
    return x.task_id != y.task_id ? x.task_id < y.task_id : x.file != y.file && naturally_less(*x.file, *y.file);
  });
  std::vector<Dump> dumps;
  dumps.reserve(order.size());
  for (const auto& [time, dump] : order) dumps.push_back(std::move(*dump));
  return dumps;
}

// One directory, read.
struct Step {
  std::span<DumpsOfFile> files;
  std::unique_ptr<Place> place = nullptr;
  std::vector<Dump> dumps = {};
  std::vector<std::string> notes = {};
  std::vector<std::string> errors = {};
  std::string order = {};
};

void assemble(const std::filesystem::path& root, const Directory& directory, Step& step) {
  std::vector<Dump> packed;
  for (const PackedRecords& records : directory.packs) {
    if (const Outcome read = records.read(packed); !read) step.errors.push_back(read.reason());
  }
  std::erase_if(packed, [&](const Dump& dump) { return dump.task_id && dump.time_us < directory.from_us; });
  step.dumps = sorted_by_time(step.files, packed);
  step.place =
      std::make_unique<Place>(parse_place(root, directory.path, std::ranges::none_of(step.dumps, &Dump::is_classic)));
  if (std::string& prefix = step.place->prefix; directory.process != 0)
    prefix += fmt::format("{}process {}", prefix.empty() ? "" : "/", directory.process);
  for (Dump& dump : step.dumps) dump.place = step.place.get();
  merge_parts(step.dumps, step.notes);
  step.order = order_arrays(step.dumps);
  for (std::uint32_t position = 0; Dump & dump : step.dumps) {
    if (dump.kind != FileKind::msprobe) dump.position = position++;  // those have theirs, also if some were skipped
  }
}

// Keeps only its latest dump, if the index or its pack shows that all can be skipped. Returns what it left out.
Counts skip_if_allowed(Directory& directory, CanSkip can_skip) {
  if (!directory.packs.empty()) {
    const bool is_all = directory.files.empty() && directory.packs.size() == 1 && directory.from_us == 0;
    return is_all ? directory.packs[0].skip_if_allowed() : Counts();
  }
  std::vector<IndexEntry::Glance> glances;
  for (const UnreadFile& file : directory.files) {
    const auto glance = file.entry ? file.entry.glance(can_skip) : std::nullopt;
    if (!glance) return {};
    glances.push_back(*glance);
  }
  // A file without outputs may be half of a run, whose other half has no inputs.
  const auto all_have = [&](auto side) { return std::ranges::count(glances, 0U, side) == 0; };
  if (glances.empty() || !(all_have(&IndexEntry::Glance::inputs) || all_have(&IndexEntry::Glance::outputs))) return {};

  const auto latest = std::ranges::max_element(glances, {}, &IndexEntry::Glance::time_us);
  directory.files = {directory.files[latest - glances.begin()]};
  glances.erase(latest);
  Counts skipped;
  for (const IndexEntry::Glance& glance : glances) skipped.add({1, glance.inputs + glance.outputs});
  return skipped;
}

// Fails for a file that is no dump, but may stand where dumps were: the names of steps, devices and dumps end in a
// digit.
Outcome check_stray(const ListedFile& file) {
  std::error_code error;
  const auto ends_in_digit = [](std::string_view name) { return name.find_last_of("0123456789") + 1 == name.size(); };
  const std::filesystem::path target = std::filesystem::read_symlink(*file.path, error);
  if (!error && (ends_in_digit(file.name()) || ends_in_digit(target.native())) &&
      !std::filesystem::exists(*file.path, error))
    return {Status::invalid_param, "it is a link to nothing, so what it led to is not checked"};
  return {};
}

// Beside the dumps of a tool, a checkpoint or a file of inputs is no part of the run. Nor is a .bin beside any other
// array.
void drop_bystanders(std::span<DumpsOfFile> files, bool has_dumps_of_a_tool) {
  const auto rank_of = [](const DumpsOfFile& file) {
    if (file.empty() || file[0].kind == FileKind::raw) return 0;
    return file[0].is_array() ? 1 : 2;
  };
  int best = has_dumps_of_a_tool ? 2 : 0;
  for (const DumpsOfFile& file : files) best = std::max(best, rank_of(file));
  for (DumpsOfFile& file : files) {
    if (!file.empty() && file[0].kind != FileKind::npy && rank_of(file) < best) file.clear();
  }
}

void give_types(std::span<DumpsOfFile> files, const OpenOptions& options) {
  for (DumpsOfFile& file : files) {
    for (Dump& dump : file) {
      for (Tensor& tensor : dump.tensors) {
        if (!std::exchange(tensor.is_untyped, false)) continue;
        tensor.set_problem(give_type(tensor, *options.data_type, options.shape));
      }
    }
  }
}

void add_remarks(std::vector<Remark> remarks, Run& run) {
  for (Remark& remark : remarks) {
    (remark.kind == Remark::Kind::note ? run.notes : run.errors).push_back(std::move(remark.text));
    run.is_cut_short = run.is_cut_short || remark.kind >= Remark::Kind::cut_short;
    run.has_holes = run.has_holes || remark.kind == Remark::Kind::holes;
  }
}

bool has_dumps_of_a_tool(const Directory& directory) {
  return !directory.packs.empty() || std::ranges::any_of(directory.files, [](const UnreadFile& file) {
    return Launch::in(file.name()).value_or(Launch()).task && !file.name().starts_with('.');
  });
}

}  // namespace

Result<RunReader> RunReader::open(const std::filesystem::path& path, const OpenOptions& options) {
  Result<Listing> listing = Listing();
  Result<std::optional<Index>> index = std::optional<Index>();
  parallel_for(2, [&](std::size_t job) {
    if (job == 0) listing = list_files(path);
    if (job == 1 && options.use_index) index = Index::open(path);
  });
  if (!listing) return listing.error();

  RunReader reader;
  reader.path_ = path;
  reader.root_ = listing->root;
  reader.is_file_ = listing->is_file;
  reader.options_ = options;
  if (!options.use_index) reader.options_.can_skip = nullptr;
  Run& run = reader.outline_.emplace();
  run.errors = listing->errors;
  if (index) reader.index_ = std::move(*index);
  if (!index) run.notes.push_back(index.error().reason() + "; it is not used, and `datadump index` replaces it");

  hide_parts(*listing);
  std::vector<Remark> remarks = read_marks(*listing);
  std::vector<Directory>& directories = reader.directories_;
  directories =
      take_directories(*listing, reader.index_ ? &*reader.index_ : nullptr, reader.options_.can_skip, remarks);
  for (const std::string& sentence : keep_newest_recording(listing->root, directories, remarks))
    run.notes.push_back(fmt::format("{} {}", path.native(), sentence));
  add_remarks(std::move(remarks), run);
  for (Directory& directory : directories) {
    run.processes = std::max(run.processes, directory.process);
    if (directory.from_us == 0) continue;
    std::erase_if(directory.files, [&](const UnreadFile& file) {
      const auto launch = Launch::in(file.name());
      return launch && launch->time_us < directory.from_us;
    });
  }
  reader.has_dumps_of_a_tool_ = std::ranges::any_of(directories, has_dumps_of_a_tool);
  reader.leave_out_other_steps(run);

  if (reader.options_.can_skip != nullptr) {
    std::vector<Counts> skipped(directories.size());
    parallel_for(skipped.size(),
                 [&](std::size_t i) { skipped[i] = skip_if_allowed(directories[i], options.can_skip); });
    for (const Counts& each : skipped) run.skipped_dumps += each.dumps, run.skipped_tensors += each.tensors;
  }
  return reader;
}

// Which step a directory is may depend on the kind of its files, so it stays if either reading is wanted.
void RunReader::leave_out_other_steps(Run& run) {
  if (options_.steps.empty() || !has_dumps_of_a_tool_) return;
  std::erase_if(directories_, [&](const Directory& directory) {
    const auto nano = parse_place(root_, directory.path, /*may_be_nano=*/true).step;
    const auto classic = parse_place(root_, directory.path, /*may_be_nano=*/false).step;
    const auto is_wanted = [&](std::optional<std::uint64_t> step) { return step && is_in(options_.steps, *step); };
    if ((!nano && !classic) || is_wanted(nano) || is_wanted(classic)) return false;
    run.dumps_of_other_steps += directory.counts().dumps;
    return true;
  });
}

Counts RunReader::counts() const {
  Counts counts;
  for (const Directory& directory : std::span(directories_).subspan(next_)) counts.add(directory.counts());
  return counts;
}

Result<Run> RunReader::read(std::size_t enough_tensors) {
  Run run = outline_ ? std::move(*outline_) : Run();
  outline_.reset();
  run.path = path_;
  run.is_file = is_file_;
  const std::size_t first = next_;
  for (std::size_t tensors = 0; next_ < directories_.size() && (tensors < enough_tensors || !has_dumps_of_a_tool_);)
    tensors += directories_[next_++].counts().tensors;
  const std::span<Directory> part = std::span(directories_).subspan(first, next_ - first);
  try {
    read_into(part, run);
  } catch (const std::bad_alloc&) {
    run = Run();
    const bool is_one_pack =
        !part.empty() && part[0].packs.size() == 1 && std::ranges::all_of(part, [&](const Directory& each) {
          return each.packs.size() == 1 && each.packs[0].pack() == part[0].packs[0].pack();
        });
    const std::string& culprit = is_one_pack ? *part[0].packs[0].pack() : path_.native();
    return refuse(ProblemKind::too_large, "{}: out of memory; choose fewer steps with --step", culprit)
        .of_file(culprit);
  }
  if (is_done() && unindexed_files_ > 0) {
    run.notes.push_back(fmt::format("the index is stale: {} read afresh; `datadump index` renews it",
                                    counted(unindexed_files_, "file")));
  }
  return run;
}

void RunReader::read_into(std::span<Directory> directories, Run& run) {
  std::vector<const UnreadFile*> unread;
  for (const Directory& directory : directories) {
    for (const UnreadFile& file : directory.files) unread.push_back(&file);
  }
  std::vector<DumpsOfFile> files(unread.size());
  std::atomic<std::size_t> unindexed = 0;
  Skipped skipped;
  const auto read_file = [&](std::size_t i) {
    const UnreadFile& file = *unread[i];
    if (Sources* sources = file.entry ? Sources::current() : nullptr) sources->add(*file.path);
    files[i] = file.entry ? file.entry.dumps(file) : read_dumps(file, is_file_, options_.can_skip, &skipped);
    if (index_ && !file.entry && can_be_indexed(files[i])) ++unindexed;
  };
  parallel_for(files.size(), read_file, {options_.progress, "reading heads"});
  unindexed_files_ += unindexed;
  run.skipped_dumps += skipped.dumps;
  run.skipped_tensors += skipped.tensors;
  drop_bystanders(files, has_dumps_of_a_tool_);
  if (options_.data_type) give_types(files, options_);

  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!files[i].empty() || is_kernel_file_name(unread[i]->name())) continue;
    const Outcome harmless = check_stray(*unread[i]);
    harmless ? run.skipped_files.push_back(*unread[i]->path)
             : run.errors.push_back(harmless.in(*unread[i]->path).reason());
  }
  std::ranges::sort(run.skipped_files, naturally_less);

  std::vector<Step> steps;
  steps.reserve(directories.size());
  for (std::size_t first = 0; const Directory& directory : directories) {
    steps.push_back({std::span(files).subspan(first, directory.files.size())});
    first += directory.files.size();
  }
  const bool has_packs = std::ranges::any_of(directories, [](const Directory& each) { return !each.packs.empty(); });
  parallel_for(steps.size(), [&](std::size_t i) { assemble(root_, directories[i], steps[i]); },
               {has_packs ? options_.progress : nullptr, "reading packs"});

  std::size_t dumps = 0;
  for (const Step& step : steps) dumps += step.dumps.size();
  run.dumps.reserve(dumps);
  for (Step& step : steps) {
    std::ranges::move(step.errors, std::back_inserter(run.errors));
    if (step.dumps.empty()) continue;
    if (!step.order.empty())
      run.order_note = fmt::format("the arrays of {} are taken in {}", path_.native(), step.order);
    run.places.push_back(std::move(step.place));
    std::ranges::move(step.dumps, std::back_inserter(run.dumps));
    std::ranges::move(step.notes, std::back_inserter(run.notes));
  }
}

Outcome nothing_found(const Run& run) {
  if (!run.errors.empty()) return {Status::invalid_param, run.errors[0]};
  if (run.dumps_of_other_steps > 0) return none_selected(run.path, run.dumps_of_other_steps);
  if (run.is_file || run.skipped_files.empty()) return refuse("{}: no dump found", run.path.native());
  return refuse("{}: no dump among its {}, such as {}", run.path.native(), counted(run.skipped_files.size(), "file"),
                run.skipped_files[0]);
}

Result<Run> open_run(const std::filesystem::path& path, const OpenOptions& options) {
  auto reader = RunReader::open(path, options);
  if (!reader) return reader.error();
  auto run = reader->read(SIZE_MAX);
  if (run && run->dumps.empty()) return nothing_found(*run);
  return run;
}

}  // namespace datadump::store
