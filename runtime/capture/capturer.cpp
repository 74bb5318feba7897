#include "runtime/capture/capturer.hpp"

#include <pthread.h>

#include <cstdlib>
#include <mutex>
#include <set>

#include "runtime/capture/budget_sink.hpp"
#include "runtime/capture/buffered_sink.hpp"
#include "runtime/capture/file_sink.hpp"
#include "runtime/capture/make_record.hpp"
#include "runtime/capture/marking_sink.hpp"
#include "runtime/capture/non_finite_watch.hpp"
#include "runtime/capture/pack_sink.hpp"

namespace datadump::capture {
namespace {

// What all Capturers share. Never destroyed: the plugin's worker may still be dumping while the process exits.
class Process {
 public:
  static Process& get() {
    static Process& process = *new Process;
    return process;
  }

  // Another number in each forked child. It is cheaper than the process's id, and cannot be reused.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

  void flush_at_exit(Sink& sink) {
    const std::lock_guard lock(mutex_);
    sinks_.insert(&sink);
  }
  void forget(Sink& sink) {
    const std::lock_guard lock(mutex_);
    sinks_.erase(&sink);
  }

 private:
  Process() {
    ::pthread_atfork([] { get().mutex_.lock(); }, [] { get().mutex_.unlock(); },
                     [] {
                       ++get().generation_;
                       get().sinks_.clear();
                       get().mutex_.unlock();
                     });
    std::atexit([] { get().flush_all(); });
  }

  // To stderr, since an Environment's log may use what has been destroyed by now.
  void flush_all() noexcept {
    try {
      const std::lock_guard lock(mutex_);
      for (Sink* sink : sinks_) {
        if (const Outcome flushed = sink->flush(); !flushed) log_to_stderr(Severity::error, flushed.reason());
      }
    } catch (...) {
      // There is no one left to tell. A reader finds the pack cut short.
    }
  }

  std::atomic<std::uint64_t> generation_ = 0;
  std::mutex mutex_;
  std::set<Sink*> sinks_;
};

Result<std::unique_ptr<Sink>> make_sink(const Settings& settings, const Environment& environment) {
  std::unique_ptr<Sink> sink;
  if (settings.store == Store::pack) {
    sink = std::make_unique<PackSink>(*environment.files, wall_clock_us());
  } else {
    sink = std::make_unique<FileSink>(*environment.files);
  }
  sink = std::make_unique<MarkingSink>(std::move(sink), *environment.files);
  if (settings.buffer > 0) {
    auto buffered = BufferedSink::make(std::move(sink), settings.buffer);
    if (!buffered) return buffered.error().in("DATADUMP_BUFFER");
    sink = std::move(*buffered);
  }
  if (!settings.max_size && !settings.min_free) return sink;
  return std::unique_ptr<Sink>(
      std::make_unique<BudgetSink>(std::move(sink), settings, *environment.files, environment.log));
}

}  // namespace

struct Capturer::Output {
  explicit Output(std::unique_ptr<Sink> own_sink) : sink(std::move(own_sink)) { Process::get().flush_at_exit(*sink); }
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() { Process::get().forget(*sink); }

  const std::unique_ptr<Sink> sink;
  const std::uint64_t generation = Process::get().generation();
  NonFiniteWatch watch;
};

Capturer::Capturer(Environment environment)
    : environment_(std::move(environment)), generation_(Process::get().generation()) {
  const auto settings = environment_.settings ? *environment_.settings : Settings::from_environment();
  if (settings) settings_ = *settings;
  const auto made = settings ? output() : settings.error();
  if (!made) refusal_ = made.error();
}

Capturer::~Capturer() {
  const std::unique_ptr<Output> own(output_if_made());
  try {
    if (const Outcome flushed = flush(); !flushed) environment_.log(Severity::error, flushed.reason());
  } catch (...) {
    // The caller's file system or log threw. A reader finds the pack cut short.
  }
}

Capturer::Output* Capturer::output_if_made() const {
  Output* current = output_;
  return current != nullptr && current->generation == Process::get().generation() ? current : nullptr;
}

Result<Capturer::Output*> Capturer::output() {
  if (!refusal_) return refusal_;
  Output* stale = output_;
  if (Output* own = output_if_made()) return own;
  Settings settings = settings_;
  if (Process::get().generation() != generation_) settings.buffer = 0;
  auto sink = make_sink(settings, environment_);
  if (!sink) return sink.error();
  auto made = std::make_unique<Output>(std::move(*sink));
  return output_.compare_exchange_strong(stale, made.get()) ? made.release() : stale;  // another thread was first
}

Result<std::optional<std::string>> Capturer::capture(Op op, TaskKey key) {
  const auto own = output();
  if (!own) return own.error();
  const Destination destination = op.destination;
  try {
    auto stored = store(std::move(op), key, **own);
    Outcome flushed = (*own)->generation != generation_ ? (*own)->sink->flush() : Outcome();
    return flushed || !stored ? std::move(stored) : flushed;
  } catch (const std::exception& error) {
    give_up(destination, {Status::internal_error, error.what()});
    throw;
  }
}

void Capturer::give_up(const Destination& destination, const Outcome& why) {
  const auto own = output();
  if (!own) return;
  Record record = record_in(destination);
  record.time_us = environment_.clock_us();
  (*own)->sink->give_up(record, why);
}

Result<std::optional<std::string>> Capturer::store(Op op, TaskKey key, Output& output) {
  Sink& sink = *output.sink;
  auto begun = begin_record(op, *environment_.memory);
  if (!begun) {
    give_up(op.destination, begun.error().in(op.name));
    return begun.error();
  }
  if (!*begun) return std::optional<std::string>();
  Record& record = **begun;
  record.time_us = environment_.clock_us();
  if (!sink.wants(record)) return std::optional<std::string>();

  const bool watches = settings_.dump_on_nonfinite && op.content == Content::statistics;
  std::optional<Record> for_tensors = watches ? std::optional(record) : std::nullopt;
  if (Outcome made = complete_record(record, op, key, settings_.store == Store::pack); !made) {
    sink.give_up(record, made.in(op.name));
    return made;
  }
  const bool is_chosen = watches && output.watch.chooses(record, op.name);
  auto stored = sink.store(std::move(record));
  if (!is_chosen) return stored;
  Outcome added = add_tensors(std::move(op), key, std::move(*for_tensors), output);
  return added || !stored ? std::move(stored) : added;
}

// The file has the name of the statistics file without its suffix, by which readers join the two.
Outcome Capturer::add_tensors(Op op, TaskKey key, Record begun, Output& output) {
  op.content = Content::tensors;
  // Inputs that were not asked for may be at any address. If they cannot be read, the rest is still worth having.
  if (op.add_inputs) {
    Op whole = op;
    op.add_inputs(whole);
    const auto is_readable = [&](const Tensor& tensor) {
      const Region payload = tensor.payload();
      const Memory& memory = memory_at(payload.location, *environment_.memory);
      return static_cast<bool>(memory.read_pieces(payload.address, payload.size, [](Bytes) { return Outcome(); }));
    };
    if (resolve_all(whole, *environment_.memory) && std::ranges::all_of(whole.tensors, is_readable))
      op = std::move(whole);
  }
  if (Outcome made = complete_record(begun, op, key, /*with_hashes=*/false); !made) return made;
  const auto stored = output.sink->store(std::move(begun));
  if (!stored) return stored.error();
  if (*stored) {
    environment_.log(Severity::warning, fmt::format("{} has made a NaN or an Inf, so its tensors are dumped too, in {}",
                                                    op.name, **stored));
  }
  return {};
}

Outcome Capturer::flush() {
  Output* own = output_if_made();
  return own != nullptr ? own->sink->flush() : Outcome();
}

std::uint64_t Capturer::files() const {
  const Output* own = output_if_made();
  return own != nullptr ? own->sink->usage().records : 0;
}

}  // namespace datadump::capture
