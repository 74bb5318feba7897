#include "runtime/support/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "runtime/support/sources.hpp"

namespace datadump {
namespace {

// Of those that this process may run on, less the caller's own.
std::atomic<int>& idle_cores() {
  static std::atomic<int> idle = [] {
    cpu_set_t allowed;
    const bool known = ::sched_getaffinity(0, sizeof(allowed), &allowed) == 0;
    return (known ? CPU_COUNT(&allowed) : static_cast<int>(std::thread::hardware_concurrency())) - 1;
  }();
  return idle;
}

bool take_idle_core() {
  int idle = idle_cores();
  while (idle > 0 && !idle_cores().compare_exchange_weak(idle, idle - 1)) {
  }
  return idle > 0;
}

class SharedLoop {
 public:
  SharedLoop(std::size_t count, const std::function<void(std::size_t)>& work, const ParallelOptions& options)
      : count_(count), batch_(std::clamp<std::size_t>(count / 512, 1, 64)), work_(work), options_(options) {}

  void take_part() noexcept {
    try {
      for (std::size_t first = next_.fetch_add(batch_); first < count_; first = next_.fetch_add(batch_)) {
        const std::size_t end = std::min(first + batch_, count_);
        for (std::size_t item = first; item < end; ++item) work_(item);
        if (!options_.progress) continue;
        const std::lock_guard lock(mutex_);
        options_.progress(options_.stage, done_ += end - first, count_);
      }
    } catch (...) {
      next_ = count_;
      const std::lock_guard lock(mutex_);
      if (!thrown_) thrown_ = std::current_exception();
    }
  }

  // Once every thread has left take_part().
  void rethrow() const {
    if (thrown_) std::rethrow_exception(thrown_);
  }

 private:
  const std::size_t count_;
  const std::size_t batch_;  // so that small items do not fight over the counter
  const std::function<void(std::size_t)>& work_;
  const ParallelOptions& options_;
  std::atomic<std::size_t> next_ = 0;
  std::mutex mutex_;
  std::size_t done_ = 0;
  std::exception_ptr thrown_;
};

}  // namespace

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work, const ParallelOptions& options) {
  SharedLoop loop(count, work, options);
  std::vector<std::jthread> threads;
  while (threads.size() + 1 < std::min(count, options.max_threads) && take_idle_core()) {
    try {
      threads.emplace_back([&loop, sources = Sources::current()] {
        const SourceScope scope(sources);
        loop.take_part();
        ++idle_cores();
      });
    } catch (const std::system_error&) {  // the process may have no more threads; those that it has will do
      ++idle_cores();
      break;
    }
  }
  loop.take_part();
  threads.clear();
  loop.rethrow();
}

}  // namespace datadump
