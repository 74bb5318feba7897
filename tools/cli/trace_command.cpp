#include <fmt/format.h>

#include "runtime/kernel/trace/describe.hpp"
#include "runtime/kernel/trace/timeline.hpp"
#include "runtime/support/output_file.hpp"
#include "runtime/support/sources.hpp"
#include "runtime/support/text.hpp"
#include "tools/cli/commands.hpp"

namespace datadump::cli {
namespace {

void print_complaints(Severity severity, const trace::Complaints& complaints, std::string_view opening = "") {
  for (const std::string& text : complaints.kept()) log_to_stderr(severity, fmt::format("{}{}", opening, text));
  const std::size_t more = complaints.count() - complaints.kept().size();
  if (more > 0) log_to_stderr(severity, fmt::format("{}and {} more", opening, more));
}

// Reads a trace, has a subclass report on it, and then names what was wrong with the files.
class TraceCommand : public Command {
 public:
  int run() final {
    const SourceScope sources;
    if (!from_.empty()) request_.source = from_ == "log" ? trace::Source::log : trace::Source::table;
    request_.path = path_;
    request_.topology = topology_;
    const auto recording = trace::read_recording(request_, notes_);
    const Result<int> status = recording ? report(*recording) : recording.error();
    std::fflush(stdout);
    print_complaints(Severity::warning, notes_.warnings);
    print_complaints(Severity::error, notes_.damage);
    if (!status) return fail(status.error());
    return notes_.damage.count() > 0 ? kExitNotDone : *status;
  }

 protected:
  explicit TraceCommand(trace::Purpose purpose) : request_{.path = {}, .purpose = purpose} {}

  void declare_input(Flags& flags) {
    flags.argument("DIR", path_, "A directory with the trace's files, or one of those files");
    flags.option("--topology", "FILE", topology_, "The task graph, if it is not DIR's dyn_topo.txt").json(json_);
  }

  virtual Result<int> report(const trace::Recording& recording) = 0;

  trace::Notes notes_;
  std::string from_;
  bool json_ = false;

 private:
  trace::Request request_;
  std::string path_;
  std::string topology_;
};

class RacesCommand final : public TraceCommand {
 public:
  RacesCommand() : TraceCommand(trace::Purpose::operands) {}

  void declare(Flags& flags) override {
    declare_input(flags);
    flags.option("--from", "SOURCE", from_, "Where operands come from; by default the table, if there is one")
        .one_of({"log", "table"});
    flags.option("--limit", "N", limit_, "Stop after this many races: by default 10000, or 0 for all");
    flags.footer(R"(Example:
  datadump trace races output/run_1

It needs dyn_topo.txt, and either mem_rawtensor_access.csv or the device's logs.
Status: 0 no races; 1 races; 2 a file is missing or damaged, or operands could not be checked.)");
  }

 private:
  static constexpr std::uint64_t kDefaultLimit = 10000;

  Result<int> report(const trace::Recording& recording) override {
    const trace::RaceReport found =
        trace::find_races(recording.batches(notes_), limit_ == 0U ? SIZE_MAX : limit_.value_or(kDefaultLimit));
    const bool is_whole = found.unchecked.count() == 0 && notes_.damage.count() == 0;
    const std::string_view source = recording.source == trace::Source::log ? "log" : "table";
    if (json_) {
      JsonWriter json(stdout);
      json.object([&] {
        json.field("source", source).field("tasks", found.tasks).field("operands", found.operands);
        json.field("unchecked", found.unchecked.count()).field("damaged", notes_.damage.count());
        json.field("stopped", found.stopped).key("races").array([&] {
          for (const auto& race : found.races) json.object([&] { write_race(json, race, recording.layout); });
        });
      });
    } else {
      for (const trace::Race& race : found.races) fmt::print("{}", to_text(race, recording.layout));
      fmt::print("{}{} among {} with {}, from the {}{}{}\n", found.stopped ? "More than " : "",
                 counted(found.races.size(), "race"), counted(found.tasks, "task"), counted(found.operands, "operand"),
                 source, found.stopped ? "; --limit 0 lists all" : "", is_whole ? "" : "; the check is incomplete");
    }
    std::fflush(stdout);
    print_complaints(Severity::warning, found.unchecked, "not checked: ");
    return !found.races.empty() ? kExitFinding : is_whole ? kExitFine : kExitNotDone;
  }

  std::optional<std::uint64_t> limit_;
};

class HungCommand final : public TraceCommand {
 public:
  HungCommand() : TraceCommand(trace::Purpose::progress) {}

  void declare(Flags& flags) override {
    declare_input(flags);
    flags.footer(R"(Example:
  datadump trace hung ~/ascend/log/debug/device-0

Status: 0 every task that started has finished; 1 some have not; 2 the log is damaged, or has no starts.)");
  }

 private:
  Result<int> report(const trace::Recording& recording) override {
    const auto hung = recording.hung();
    if (json_) {
      JsonWriter json(stdout);
      json.object([&] {
        json.field("tasks", recording.tasks.size()).field("damaged", notes_.damage.count()).key("hung").array([&] {
          for (const trace::Task* task : hung) json.object([&] { write_hung(json, *task, recording.layout); });
        });
      });
    } else {
      for (const trace::Task* task : hung) print_hung(*task, recording.layout);
      fmt::print("{} of {} started and never finished\n", hung.size(), counted(recording.tasks.size(), "task"));
    }
    return hung.empty() ? kExitFine : kExitFinding;
  }

  static void print_hung(const trace::Task& task, trace::IdLayout layout) {
    fmt::print("{} hung on core {}\n", to_text(task, layout), task.start->core);
    for (const auto& operand : task.operands) {
      fmt::print("  {} {}: {}\n", name(operand.direction), operand.index, to_text(operand));
    }
  }

  static void write_hung(JsonWriter& json, const trace::Task& task, trace::IdLayout layout) {
    write_identity(json, task, layout);
    json.field("core", task.start->core).key("operands").array([&] {
      for (const auto& operand : task.operands) json.object([&] { write_operand(json, operand); });
    });
  }
};

class TimelineCommand final : public TraceCommand {
 public:
  TimelineCommand() : TraceCommand(trace::Purpose::progress) {}

  void declare(Flags& flags) override {
    declare_input(flags);
    flags.option("-o,--output", "FILE", output_, "The JSON file to write").required();
    flags.footer(R"(Example:
  datadump trace timeline output/run_1 -o timeline.json

Open the file in Perfetto or in chrome://tracing.)");
  }

 private:
  Result<int> report(const trace::Recording& recording) override {
    for (const std::filesystem::path& input : recording.files) Sources::current()->add(input);
    if (!recording.topology) notes_.warnings.add("without a topology there are no arrows");
    const trace::Timeline timeline = trace::make_timeline(recording, notes_);
    if (Outcome written = write_whole_file(output_, bytes_of(timeline.json), trace::kTimelineSignature); !written)
      return written;
    if (json_) {
      JsonWriter json(stdout);
      json.object([&] {
        json.field("file", output_).field("axis", timeline.is_timed ? "time" : "order").field("tasks", timeline.tasks);
        json.field("cores", timeline.cores).field("arrows", timeline.arrows).field("hung", timeline.hung);
      });
    } else {
      fmt::print("{} on {}, with {}, in {}\n", counted(timeline.tasks, "task"), counted(timeline.cores, "core"),
                 counted(timeline.arrows, "arrow"), printable(output_));
      if (!timeline.is_timed) fmt::print("The axis is the order of events, not time: the log lacks timestamps.\n");
    }
    return kExitFine;
  }

  std::string output_;
};

}  // namespace

std::unique_ptr<Command> make_trace_races_command() { return std::make_unique<RacesCommand>(); }
std::unique_ptr<Command> make_trace_hung_command() { return std::make_unique<HungCommand>(); }
std::unique_ptr<Command> make_trace_timeline_command() { return std::make_unique<TimelineCommand>(); }

}  // namespace datadump::cli
