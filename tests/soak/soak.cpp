#include "tests/soak/soak.hpp"

#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <tuple>

namespace datadump::soak {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::uint64_t kRounds = 25;
// The streams wake together on this beat, so that they contend even at a low rate.
constexpr auto kBeat = 100ms;

// The buffer is small enough to fill up, and to be passed by the largest operators.
constexpr std::pair<const char*, const char*> kPackSettings[] = {
    {"DATADUMP_STORE", "pack"}, {"DATADUMP_BUFFER", "1M"}, {"DATADUMP_MAX_SIZE", "1P"}, {"DATADUMP_MIN_FREE", "1M"}};

class Soak {
 public:
  Soak(const Options& options, Observed& observed)
      : options_(options),
        observed_(observed),
        runtime_({.plugin = {.library = options.plugin}}),
        driver_faults_(runtime_.channel()) {
    observed_.samples.reserve(kRounds);
    for (std::uint16_t stream = 0; stream < kStreams; ++stream) threads_.emplace_back([=, this] { drive(stream); });
  }

  ~Soak() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
  }

  void run_round() {
    {
      const std::lock_guard lock(mutex_);
      ++round_;
      busy_streams_ = kStreams;
    }
    changed_.notify_all();
    wait_until_idle();
    observed_.device = runtime_.channel().counts();
    observed_.driver_errors = driver_faults_.fired();
    check_counts();  // first: a finish too many can answer a later report, and so cause any other finding
    if (thrown_) std::rethrow_exception(thrown_);
    observed_.samples.push_back(sample_resources());
  }

 private:
  void drive(std::uint16_t stream) {
    Workload workload(runtime_, stream, options_.seed, options_.uses_pack, observed_.totals);
    const auto after_step = [&] {
      driver_faults_.advance();
      const auto due = workload.reports() * kStreams * 1000ms / options_.rate;
      std::this_thread::sleep_until(start_ + due / kBeat * kBeat);
    };
    std::unique_lock lock(mutex_);
    for (std::uint64_t round = 1;; ++round) {
      changed_.wait(lock, [&] { return stopping_ || round_ == round; });
      if (stopping_) return;
      while (!thrown_ && workload.reports() * kStreams * kRounds < options_.seconds * options_.rate * round) {
        lock.unlock();
        try {
          workload.run_model(after_step);
          lock.lock();
        } catch (...) {
          lock.lock();
          if (!thrown_) thrown_ = std::current_exception();
        }
      }
      --busy_streams_;
      changed_.notify_all();
    }
  }

  // The worker releases a report last, so by then it has sent every finish that it is going to.
  void wait_until_idle() {
    std::unique_lock lock(mutex_);
    std::uint64_t finished = 0;
    const auto patience = 1s * (options_.patience + kStreams * Model::kMaxOperators / options_.rate);  // and one pause
    for (auto last_progress = Clock::now();; changed_.wait_for(lock, busy_streams_ > 0 ? kBeat : 1ms)) {
      const softdev::Channel::Counts counts = runtime_.channel().counts();
      const bool is_answered = counts.finished >= counts.posted && counts.released == counts.posted;
      if (std::exchange(finished, counts.finished) != counts.finished) last_progress = Clock::now();
      const auto stalled = Clock::now() - last_progress;
      if (busy_streams_ == 0 && (is_answered || (thrown_ && stalled > 1s))) return;
      if (stalled < patience) continue;
      throw Finding(Check::reports, "of {} reports, {} are finished and {} released, and for {} s nothing has moved",
                    counts.posted, counts.finished, counts.released, patience.count());
    }
  }

  void check_counts() const {
    const softdev::Channel::Counts& counts = observed_.device;
    if (counts.unawaited > 0) {
      throw Finding(Check::reports, "{} of {} finishes answered no report, or one that had its finish",
                    counts.unawaited, counts.finished);
    }
    if (!thrown_ && counts.posted != observed_.totals.reports) {
      throw Finding(Check::reports, "{} tasks posted {} reports", observed_.totals.reports.load(), counts.posted);
    }
  }

  const Options& options_;
  Observed& observed_;
  softdev::Runtime runtime_;
  DriverFaults driver_faults_;
  const Clock::time_point start_ = Clock::now();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t round_ = 0;
  int busy_streams_ = 0;
  bool stopping_ = false;
  std::exception_ptr thrown_;
  std::vector<std::jthread> threads_;  // last, so that they end before the rest
};

}  // namespace

void run(const Options& options, Observed& observed, const std::function<void()>& after_round) {
  steady_memory();
  observed.used_pack = options.uses_pack;
  for (const auto& [variable, value] : kPackSettings)
    options.uses_pack ? ::setenv(variable, value, 1) : ::unsetenv(variable);
  set_dump_root(options.directory);
  auto soak = std::make_unique<Soak>(options, observed);
  try {
    for (std::uint64_t round = 0; round < kRounds; ++round) {
      soak->run_round();
      after_round();
    }
  } catch (const Finding& finding) {
    observed.finding = finding;
    std::ignore = soak.release();
  }
}

}  // namespace datadump::soak
