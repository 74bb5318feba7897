#include "runtime/kernel/trace/recording.hpp"

#include <algorithm>

#include "runtime/kernel/trace/log_reader.hpp"
#include "runtime/kernel/trace/log_scanner.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"
#include "runtime/support/tree_walk.hpp"
#include "runtime/support/utf8.hpp"

namespace datadump::trace {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

struct TraceFiles {
  Paths topologies;
  Paths tables;
  Paths logs;
};

TraceFiles files_under(const fs::path& directory, Complaints& damage) {
  const auto is_hidden = [](std::string_view name) { return name.starts_with('.'); };
  const auto complain = [&](const Outcome& failed) { damage.add(failed.in(failed.path()).reason()); };
  TraceFiles files;
  Paths others;
  for (fs::path path : find_files(directory, {.skip = is_hidden}, complain)) {
    const std::string file = ascii_lowercase(path.filename().native());
    const bool is_log = file.find(".log") != std::string::npos;
    (file == kTopologyFile      ? files.topologies
     : file == kAccessTableFile ? files.tables
     : is_log                   ? files.logs
                                : others)
        .push_back(std::move(path));
  }
  if (files.logs.empty()) files.logs = std::move(others);
  return files;
}

// The topology of a lone file is beside it, or one level up, as PyPTO keeps the table in a subdirectory.
TraceFiles files_around(const fs::path& file, std::optional<Source> source) {
  TraceFiles files;
  const bool is_table = source ? *source == Source::table : ascii_lowercase(file.extension().native()) == ".csv";
  (is_table ? files.tables : files.logs).push_back(file);
  for (const fs::path& directory : {file.parent_path(), file.parent_path() / ".."}) {
    std::error_code ignored;
    if (files.topologies.empty() && fs::exists(directory / kTopologyFile, ignored)) {
      files.topologies.push_back(directory / kTopologyFile);
    }
  }
  return files;
}

// In these the events would go unseen.
Outcome require_plain_text(std::string_view start) {
  if (start.starts_with("\x1F\x8B")) return {Status::invalid_param, "the file is compressed; unpack it with gunzip"};
  return check_not_utf16(start);
}

Outcome scan_file(const fs::path& path, LogScanner& scanner) {
  constexpr std::uint64_t kChunk = std::uint64_t{1} << 18;
  auto file = InputFile::open(path);
  if (!file) return file.error();
  scanner.begin_file(path.native());
  for (bool is_first = true; file->remaining() > 0; is_first = false) {
    const auto chunk = file->read_text(std::min(kChunk, file->remaining()));
    if (!chunk) return chunk.error();
    if (Outcome usable = require_plain_text(is_first ? *chunk : ""); !usable) return usable;
    scanner.feed(*chunk);
  }
  return {};
}

Result<std::vector<Task>> read_logs(const Paths& paths, Purpose purpose, Notes& notes) {
  LogReader reader;
  LogScanner scanner([&](const Node& event, std::string_view prefix) { return reader.take(event, prefix); },
                     notes.damage);
  for (const fs::path& path : paths) {
    if (Outcome scanned = scan_file(path, scanner); !scanned) notes.damage.add(scanned.in(path.native()).reason());
  }
  scanner.finish();
  if (reader.events() == 0)
    return failure(Status::invalid_param, "no trace events in {}", counted(paths.size(), "log"));

  std::vector<Task> tasks = std::move(reader).finish();
  const auto is_silent = [](const Task& task) { return !task.stated_operands && task.operands.empty(); };
  const auto silent = static_cast<std::size_t>(std::ranges::count_if(tasks, is_silent));
  if (purpose == Purpose::operands && silent == tasks.size()) {
    return Outcome(Status::invalid_param, "no task logs its operands; PyPTO does so with ENABLE_DUMP_OPERATION");
  }
  if (purpose == Purpose::operands && silent > 0) {
    notes.warnings.add(fmt::format("no operands were logged for {}, such as {}", counted(silent, "task"),
                                   title(*std::ranges::find_if(tasks, is_silent))));
  }
  if (purpose == Purpose::progress && std::ranges::none_of(tasks, [](const Task& t) { return t.start.has_value(); })) {
    return Outcome(Status::invalid_param, "no task logs its start; PyPTO does so with ENABLE_COMPILE_VERBOSE_LOG");
  }
  return tasks;
}

template <class Rows>
Result<Rows> read_table(const Paths& paths, Result<Rows> (*parse)(std::string_view, std::string_view, Complaints&),
                        Complaints& damage) {
  if (paths.size() > 1) {
    return failure(Status::invalid_param, "both {} and {} could be meant; name one, or the directory of one run",
                   paths[0].native(), paths[1].native());
  }
  const auto text = read_whole_file(paths[0], kMaxTableSize);
  const Outcome usable = text ? require_plain_text(*text) : text.error();
  if (!usable) return usable.in(paths[0].native());
  return parse(*text, paths[0].native(), damage);
}

std::size_t count_operands(const std::vector<Task>& tasks) {
  std::size_t count = 0;
  for (const Task& task : tasks) count += task.operands.size();
  return count;
}

// A table that ends early looks like any other, so a log beside it is the only check.
void prefer_fuller_log(const Paths& logs, Recording& into, Notes& notes) {
  Notes of_log;
  auto tasks = read_logs(logs, Purpose::operands, of_log);
  if (!tasks || count_operands(*tasks) <= count_operands(into.tasks)) return;
  notes.warnings.add(fmt::format("the access table has {} of the {} in the log, so the log is read",
                                 count_operands(into.tasks), counted(count_operands(*tasks), "operand")));
  into.source = Source::log;
  into.tasks = std::move(*read_logs(logs, Purpose::operands, notes));
}

Outcome read_tasks(const Request& request, const TraceFiles& files, Recording& into, Notes& notes) {
  const bool takes_table = request.purpose == Purpose::operands && request.source != Source::log;
  if (takes_table && !files.tables.empty()) {
    auto tasks = read_table(files.tables, parse_access_table, notes.damage);
    if (!tasks) return tasks.error();
    if (!tasks->empty() || request.source || files.logs.empty()) {
      if (tasks->empty()) notes.warnings.add("the access table has no rows");
      into.source = Source::table;
      into.tasks = std::move(*tasks);
      if (!request.source) prefer_fuller_log(files.logs, into, notes);
      return {};
    }
  }
  const std::string& place = request.path.native();
  if (request.source == Source::table) return failure(Status::invalid_param, "{}: no {}", place, kAccessTableFile);
  if (files.logs.empty()) {
    return failure(Status::invalid_param, "{}: no log{}", place, takes_table ? " and no access table" : "");
  }
  auto tasks = read_logs(files.logs, request.purpose, notes);
  if (!tasks) return tasks.error().in(place);
  into.tasks = std::move(*tasks);
  return {};
}

}  // namespace

std::vector<Batch> Recording::batches(Notes& notes) const {
  return topology ? place_tasks(*topology, tasks, layout, notes) : std::vector<Batch>();
}

std::vector<const Task*> Recording::hung() const {
  std::vector<const Task*> found;
  for (const Task& task : tasks) {
    if (task.start && !task.finish) found.push_back(&task);
  }
  std::ranges::sort(found, {}, [](const Task* task) { return task->start->order; });
  return found;
}

Result<Recording> read_recording(const Request& request, Notes& notes) {
  std::error_code error;
  const fs::file_status status = fs::status(request.path, error);
  if (error) return read_failure(error.value(), request.path.native()).in(request.path.native());
  TraceFiles files =
      is_directory(status) ? files_under(request.path, notes.damage) : files_around(request.path, request.source);
  if (!request.topology.empty()) files.topologies = {request.topology};

  Recording recording;
  for (const Paths& paths : {files.topologies, files.tables, files.logs})
    recording.files.insert(recording.files.end(), paths.begin(), paths.end());
  if (Outcome read = read_tasks(request, files, recording, notes); !read) return read;

  const bool needs_topology = request.purpose == Purpose::operands || !request.topology.empty();
  if (files.topologies.empty()) {
    if (!needs_topology) return recording;
    return failure(Status::invalid_param, "{}: no {}, and only that tells which tasks are ordered",
                   request.path.native(), kTopologyFile);
  }
  auto topology = read_table(files.topologies, parse_topology, needs_topology ? notes.damage : notes.warnings);
  if (!topology) {
    if (needs_topology) return topology.error();
    notes.warnings.add(topology.error().reason());
    return recording;
  }
  recording.layout = find_id_layout(*topology, recording.tasks);
  recording.topology = std::move(*topology);
  return recording;
}

}  // namespace datadump::trace
