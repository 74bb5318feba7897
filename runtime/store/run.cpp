#include "runtime/store/run.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <queue>
#include <span>
#include <tuple>

#include "runtime/format/kernel_file_name.hpp"
#include "runtime/format/stop_note.hpp"
#include "runtime/store/array_order.hpp"
#include "runtime/store/import/importers.hpp"
#include "runtime/store/import/packs.hpp"
#include "runtime/store/names.hpp"
#include "runtime/store/repeated_runs.hpp"
#include "runtime/store/untyped.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/output_file.hpp"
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

struct Directory {
  std::string_view path;  // relative to the root
  std::span<DumpsOfFile> files = {};
  PackedDirectory* packed = nullptr;

  std::unique_ptr<Place> place = nullptr;
  std::vector<Dump> dumps = {};
  std::vector<std::string> notes = {};
  std::string order = {};
  Outcome outcome = {};
};

void assemble(const std::filesystem::path& root, Directory& directory) {
  std::vector<Dump> packed;
  if (directory.packed != nullptr) directory.outcome = directory.packed->read(packed);
  directory.dumps = sorted_by_time(directory.files, packed);
  const auto is_classic = [](const Dump& dump) {
    return dump.problem.empty() && (dump.kind == FileKind::classic || dump.kind == FileKind::legacy);
  };
  directory.place =
      std::make_unique<Place>(parse_place(root, directory.path, std::ranges::none_of(directory.dumps, is_classic)));
  for (Dump& dump : directory.dumps) dump.place = directory.place.get();
  merge_parts(directory.dumps, directory.notes);
  directory.order = order_arrays(directory.dumps);
  for (std::uint32_t position = 0; Dump & dump : directory.dumps) {
    if (dump.kind != FileKind::msprobe) dump.position = position++;  // those have theirs, also if some were skipped
  }
}

// Calls visit(first, end) with the numbers of each directory's files.
template <class Visit>
void for_each_directory(const Listing& listing, Visit visit) {
  for (std::size_t first = 0, end = 0; first < listing.files.size(); first = end) {
    while (end < listing.files.size() && listing.files[end].directory == listing.files[first].directory) ++end;
    visit(first, end);
  }
}

// Takes the files that need not be loaded out of both lists.
void drop_unremarkable(IsUnremarkable is_unremarkable, const Packs& packs, Listing& listing,
                       std::vector<IndexEntry>& entries, Run& run) {
  std::vector<std::optional<IndexEntry::Glance>> glances(entries.size());
  parallel_for(entries.size(),
               [&](std::size_t i) { glances[i] = entries[i] ? entries[i].glance(is_unremarkable) : std::nullopt; });
  std::vector<ListedFile> kept_files;
  std::vector<IndexEntry> kept_entries;
  for_each_directory(listing, [&](std::size_t first, std::size_t end) {
    const auto own = std::span(glances).subspan(first, end - first);
    // A file without outputs may be half of a run, whose other half has no inputs.
    const auto all_have = [&](auto side) {
      return std::ranges::all_of(own, [&](const auto& glance) { return *glance.*side > 0; });
    };
    const bool thins = !packs.directories.contains(listing.directories[listing.files[first].directory]) &&
                       std::ranges::all_of(own, [](const auto& glance) { return glance.has_value(); }) &&
                       (all_have(&IndexEntry::Glance::inputs) || all_have(&IndexEntry::Glance::outputs));
    const auto* latest =
        thins ? &*std::ranges::max_element(own, {}, [](const auto& glance) { return glance->time_us; }) : nullptr;
    for (std::size_t i = first; i < end; ++i) {
      if (thins && &glances[i] != latest) {
        ++run.unremarkable_dumps;
        run.unremarkable_tensors += glances[i]->inputs + glances[i]->outputs;
      } else {
        kept_files.push_back(listing.files[i]);
        kept_entries.push_back(entries[i]);
      }
    }
  });
  listing.files = std::move(kept_files);
  entries = std::move(kept_entries);
}

bool is_walked_earlier(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty()) {
    const std::string_view ours = a.substr(0, a.find('/'));
    const std::string_view theirs = b.substr(0, b.find('/'));
    if (ours != theirs) return naturally_less(ours, theirs);
    a.remove_prefix(std::min(ours.size() + 1, a.size()));
    b.remove_prefix(std::min(theirs.size() + 1, b.size()));
  }
  return !b.empty();
}

// Those of the listing and those that only packs have, in the order of a walk through the tree.
std::vector<Directory> list_directories(const Listing& listing, std::span<DumpsOfFile> files, Packs& packs) {
  std::vector<Directory> directories;
  std::map<std::string_view, std::size_t> numbers;
  for_each_directory(listing, [&](std::size_t first, std::size_t end) {
    directories.push_back({listing.directories[listing.files[first].directory], files.subspan(first, end - first)});
    if (!packs.directories.empty()) numbers[directories.back().path] = directories.size() - 1;
  });
  for (auto& [path, packed] : packs.directories) {
    const auto listed = numbers.find(path);
    (listed != numbers.end() ? directories[listed->second] : directories.emplace_back(Directory{path})).packed =
        &packed;
  }
  std::ranges::sort(directories, is_walked_earlier, &Directory::path);
  return directories;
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

void gather_directories(const Listing& listing, std::span<DumpsOfFile> files, Packs& packs, const Progress& progress,
                        Run& run) {
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!files[i].empty() || is_kernel_file_name(listing.files[i].name())) continue;
    const Outcome harmless = check_stray(listing.files[i]);
    harmless ? run.strays.push_back(*listing.files[i].path)
             : run.errors.push_back(harmless.in(*listing.files[i].path).reason());
  }
  std::ranges::sort(run.strays, naturally_less);
  std::vector<Directory> directories = list_directories(listing, files, packs);
  for (const Directory& directory : directories) {
    if (directory.packed == nullptr || !directory.files.empty()) continue;
    const auto [dumps, tensors] = directory.packed->skip_if_unremarkable();
    run.unremarkable_dumps += dumps;
    run.unremarkable_tensors += tensors;
  }
  parallel_for(directories.size(), [&](std::size_t i) { assemble(listing.root, directories[i]); },
               {packs.directories.empty() ? nullptr : progress, "reading packs"});

  run.dumps.reserve(files.size());
  for (Directory& directory : directories) {
    if (!directory.outcome) run.errors.push_back(directory.outcome.reason());
    if (directory.dumps.empty()) continue;
    if (!directory.order.empty())
      run.order_note = fmt::format("the arrays of {} are taken in {}", run.path.native(), directory.order);
    run.places.push_back(std::move(directory.place));
    std::ranges::move(directory.dumps, std::back_inserter(run.dumps));
    std::ranges::move(directory.notes, std::back_inserter(run.notes));
  }
}

// Beside the dumps of a tool, a checkpoint or a file of inputs is no part of the run. Nor is a .bin beside any other
// array.
void drop_bystanders(std::span<DumpsOfFile> files, bool has_packs) {
  const auto rank_of = [](const DumpsOfFile& file) {
    if (file.empty() || file[0].kind == FileKind::raw) return 0;
    return file[0].is_array() ? 1 : 2;
  };
  int best = has_packs ? 2 : 0;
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

// Takes them out of the listing.
void take_stop_notes(Listing& listing, Run& run) {
  std::erase_if(listing.files, [&](const ListedFile& file) {
    if (!is_stop_note(file.name())) return false;
    const std::string text = read_whole_file(*file.path, kMaxStopNoteSize).value_or("its note cannot be read");
    run.errors.push_back(cut_short_text(std::filesystem::path(*file.path).parent_path().native(), text));
    return run.is_cut_short = true;
  });
}

}  // namespace

Result<Run> open_run(const std::filesystem::path& path, const OpenOptions& options) {
  Result<Listing> listing = Listing();
  Result<std::optional<Index>> index = std::optional<Index>();
  parallel_for(2, [&](std::size_t job) {
    if (job == 0) listing = list_files(path);
    if (job == 1 && options.use_index) index = Index::open(path);
  });
  if (!listing) return listing.error();

  Run run{.path = path,
          .is_file = listing->is_file,
          .places = {},
          .dumps = {},
          .errors = listing->errors,
          .strays = {},
          .notes = {}};
  if (!index) run.notes.push_back(index.error().reason() + "; it is not used, and `datadump index` replaces it");
  const bool has_index = index && *index;

  hide_parts(*listing);
  take_stop_notes(*listing, run);
  const IsUnremarkable skippable = options.use_index ? options.is_unremarkable : nullptr;
  Packs packs = take_packs(*listing, skippable);
  std::ranges::move(packs.errors, std::back_inserter(run.errors));
  std::ranges::move(packs.notes, std::back_inserter(run.notes));
  run.is_cut_short = run.is_cut_short || packs.is_cut_short;

  auto entries = has_index ? (*index)->current_entries(*listing) : std::vector<IndexEntry>(listing->files.size());
  if (has_index && options.is_unremarkable != nullptr)
    drop_unremarkable(options.is_unremarkable, packs, *listing, entries, run);

  std::vector<DumpsOfFile> files(entries.size());
  std::atomic<std::size_t> unindexed = 0;
  Skipped skipped;
  const auto read = [&](std::size_t i) {
    files[i] = entries[i] ? entries[i].dumps(listing->files[i])
                          : read_dumps(listing->files[i], listing->is_file, skippable, &skipped);
    if (has_index && !entries[i] && can_be_indexed(files[i])) ++unindexed;
  };
  parallel_for(files.size(), read, {options.progress, "reading heads"});
  if (unindexed > 0) {
    run.notes.push_back(
        fmt::format("the index is stale: {} read afresh; `datadump index` renews it", counted(unindexed, "file")));
  }

  run.unremarkable_dumps += skipped.dumps;
  run.unremarkable_tensors += skipped.tensors;
  drop_bystanders(files, !packs.directories.empty());
  if (options.data_type) give_types(files, options);
  gather_directories(*listing, files, packs, options.progress, run);
  note_repeated_step(run, run.notes);
  if (!run.dumps.empty()) return run;
  if (!run.errors.empty()) return Outcome(Status::invalid_param, run.errors[0]);
  if (run.is_file || run.strays.empty()) return failure(Status::invalid_param, "{}: no dump found", path.native());
  return failure(Status::invalid_param, "{}: no dump among its {}, such as {}", path.native(),
                 counted(run.strays.size(), "file"), run.strays[0]);
}

Result<std::vector<const Dump*>> select(const Run& run, const Filter& filter) {
  std::vector<const Dump*> kept;
  for (const Dump& dump : run.dumps) {
    const auto keeps_tensor = [&](const Tensor& tensor) { return filter.keeps(tensor); };
    if (filter.keeps(dump) && (dump.tensors.empty() || std::ranges::any_of(dump.tensors, keeps_tensor)))
      kept.push_back(&dump);
  }
  if (!kept.empty()) return kept;
  return failure(Status::invalid_param, "{}: the filters match none of its {}", run.path.native(),
                 counted(run.dumps.size(), "dump"));
}

std::vector<const Dump*> in_run_order(const std::vector<const Dump*>& dumps) {
  using Lane = std::span<const Dump* const>;
  std::vector<Lane> lanes;
  // The dumps of a lane stand together, since its steps are directories side by side.
  const auto parent = [](const Dump* dump) {
    const std::string_view directory = dump->place->directory;
    return dump->place->step ? directory.substr(0, directory.rfind('/') + 1) : directory;
  };
  for (std::size_t i = 0; i < dumps.size(); ++i) {
    const bool continues =
        i > 0 && (dumps[i]->place == dumps[i - 1]->place || parent(dumps[i]) == parent(dumps[i - 1]));
    if (!continues) lanes.emplace_back();
    lanes.back() = Lane(dumps).subspan(i - lanes.back().size(), lanes.back().size() + 1);
  }

  const auto is_later = [](Lane a, Lane b) {
    return std::pair(a[0]->time_us, a.data()) > std::pair(b[0]->time_us, b.data());
  };
  std::priority_queue waiting(is_later, std::move(lanes));
  std::vector<const Dump*> ordered;
  ordered.reserve(dumps.size());
  while (!waiting.empty()) {
    const Lane lane = waiting.top();
    waiting.pop();
    ordered.push_back(lane[0]);
    if (lane.size() > 1) waiting.push(lane.subspan(1));
  }
  return ordered;
}

std::vector<std::string> notes_of(const Run& run) {
  std::vector<std::string> notes = run.notes;
  for (const std::string& stray : run.strays) notes.push_back(fmt::format("skipped {}: not a dump", stray));
  return notes;
}

Outcome check_not_read(const Run& run, const std::filesystem::path& output) {
  std::error_code absent;
  if (output.empty() || !std::filesystem::is_regular_file(output, absent)) return {};
  Outcome outcome;
  const std::string* last = nullptr;
  const auto check = [&](const FilePath& file) {
    if (outcome && file && std::exchange(last, file.get()) != file.get()) outcome = check_not_input(output, *file);
  };
  for (const Dump& dump : run.dumps) {
    check(dump.file);
    for (const Tensor& tensor : dump.tensors) check(tensor.storage.file);
  }
  return outcome;
}

std::vector<std::string> problems_of(const Run& run, const std::vector<const Dump*>& dumps, const Filter& filter) {
  std::vector<std::string> problems = run.errors;
  for (const Dump* dump : dumps) {
    if (!dump->problem.empty()) problems.push_back(problem_text(*dump));
    for (const Tensor& tensor : dump->tensors) {
      if (!tensor.problem.empty() && filter.keeps(tensor)) problems.push_back(problem_text(*dump, tensor));
    }
  }
  return problems;
}

}  // namespace datadump::store
