#include "runtime/executor/subscriber.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "runtime/executor/exception_dump.hpp"
#include "runtime/executor/session.hpp"
#include "runtime/support/text.hpp"

namespace datadump::executor {
namespace {

std::uint64_t stream_and_task(TaskKey key) { return std::uint64_t{key.stream} << 32 | key.task; }

template <class Work, class Failed>
void catching(Work work, Failed failed) noexcept {
  try {
    work();
  } catch (const std::exception& error) {
    failed(error.what());
  } catch (...) {
    failed("an exception of an unknown type was thrown");
  }
}

void append_new(std::vector<std::string>& list, std::string text) {
  if (std::ranges::count(list, text) == 0) list.push_back(std::move(text));
}

}  // namespace

struct Subscriber::State {
  State(Model its_model, capture::Environment environment, std::size_t history_bytes)
      : model(std::move(its_model)), writer(std::move(environment)), history(history_bytes) {}

  void lose(std::string_view what, std::string_view reason) noexcept {
    session ? session->lose(what, reason) : writer.fail(what, reason);
  }

  // `what` is a reference, so that an operator's name is not even read unless the work fails.
  template <class Name, class Work>
  void guarded(const Name& what, Work work) noexcept {
    catching(work, [&](std::string_view reason) { lose(what, reason); });
  }

  // Calls `work` with the operator's number, unless this subscriber did not hand out the id.
  template <class Work>
  void with_operator(OperatorId id, Work work) noexcept {
    const auto op = static_cast<std::size_t>(id);
    if (op >= operators.size()) return lose("an operator", "it has not been declared");
    guarded(operators[op]->name, [&] { work(op); });
  }

  void request(std::optional<Config> config) {
    const std::uint64_t now_us = writer.environment().clock_us();
    const std::lock_guard lock(mutex);
    requested = std::move(config);
    requested_at_us = now_us;
    has_request = true;
  }

  // Takes up what configure() or switch_off() has left, unless a step is running.
  void catch_up() {
    if (in_step || !has_request.load(std::memory_order_acquire)) return;
    std::unique_lock lock(mutex);
    std::optional<Config> config = std::exchange(requested, std::nullopt);
    const std::uint64_t time_us = requested_at_us;
    has_request = false;
    lock.unlock();

    if (const auto ended = std::exchange(session, nullptr)) {
      add_session(earlier, *ended);
      writer.flush();
    }
    if (!config) return;
    auto started = std::make_unique<Session>(std::move(*config), time_us, model, writer, overflows);
    for (const auto& op : operators) started->add(*op);
    session = std::move(started);
  }

  static void add_session(Report& report, const Session& ended) {
    append_new(report.directories, ended.directory());
    const std::unordered_set<std::string> known(report.unmatched.begin(), report.unmatched.end());
    for (std::string& sentence : ended.unmatched()) {
      if (!known.contains(sentence)) report.unmatched.push_back(std::move(sentence));
    }
  }

  const Model model;
  Writer writer;
  LaunchHistory history;

  std::mutex mutex;                 // for this group
  std::optional<Config> requested;  // nothing to switch off
  std::uint64_t requested_at_us = 0;
  std::optional<ExceptionScene> scene;
  std::atomic<bool> has_request = false;
  std::atomic<bool> has_scene = false;

  // The rest belongs to the thread that sends the events.
  std::vector<std::shared_ptr<const Operator>> operators;
  std::unordered_map<std::uint64_t, std::vector<std::size_t>> static_operators;  // by stream and task
  OverflowTally overflows;
  std::unique_ptr<Session> session;
  Report earlier;  // of the sessions that have ended
  std::uint64_t step = 0;
  bool in_step = false;
  bool step_counts = false;
};

Subscriber::Subscriber(Model model, capture::Environment environment, std::size_t history_bytes)
    : state_(std::make_unique<State>(std::move(model), std::move(environment), history_bytes)) {}

Subscriber::~Subscriber() = default;

void Subscriber::configure(Config config) {
  if (is_exception(config.kind) && !config.exception) {
    config.exception = {config.kind, config.path.empty() ? "./" : config.path};
  }
  if (config.exception) {
    const std::lock_guard lock(state_->mutex);
    if (!state_->scene) state_->scene = config.exception;
    state_->has_scene = true;
  }
  if (config.kind == Kind::none || is_exception(config.kind)) return;
  if (config.path.empty()) config.path.push_back('.');
  state_->request(std::move(config));
}

void Subscriber::switch_off() {
  state_->request(std::nullopt);
  const std::lock_guard lock(state_->mutex);
  state_->scene.reset();
  state_->has_scene = false;
  state_->history.forget_recent();
}

OperatorId Subscriber::declare(Operator op) {
  State& state = *state_;
  const std::size_t number = state.operators.size();
  const auto& declared = state.operators.emplace_back(std::make_shared<const Operator>(std::move(op)));
  try {
    if (state.session) state.session->add(*declared);
  } catch (...) {
    state.operators.pop_back();  // the two must number alike
    throw;
  }
  if (declared->static_task) {
    state.static_operators[stream_and_task(*declared->static_task)].push_back(number);
    state.history.add_static(declared);
  }
  return static_cast<OperatorId>(number);
}

void Subscriber::begin_step(std::optional<std::uint64_t> number) noexcept {
  State& state = *state_;
  end_step();  // of a run that was abandoned
  state.step = number.value_or(state.step);
  state.guarded("a step", [&] {
    state.catch_up();
    if (state.session) state.session->begin_step(state.step);
  });
  state.in_step = true;
  state.step_counts = state.model.is_static || state.session || state.has_scene;
}

void Subscriber::end_step() noexcept {
  State& state = *state_;
  if (!std::exchange(state.in_step, false)) return;
  if (state.session) state.guarded("a step", [&] { state.session->end_step(); });
  if (state.step_counts) ++state.step;
}

const std::uint64_t& Subscriber::step() const noexcept { return state_->step; }

bool Subscriber::needs_tensors(OperatorId op) noexcept {
  State& state = *state_;
  bool needed = state.has_scene;
  state.with_operator(op, [&](std::size_t number) {
    state.catch_up();
    needed = needed || (state.session && state.session->may_dump(number));
  });
  return needed;
}

void Subscriber::begin_op(OperatorId op, const Launch& launch) noexcept {
  State& state = *state_;
  state.with_operator(op, [&](std::size_t number) {
    state.catch_up();
    if (state.has_scene.load(std::memory_order_relaxed)) {
      const Outcome added = state.history.add(state.operators[number], task_of(number, launch), launch);
      if (!added) state.writer.fail(state.operators[number]->name, added.reason());
    }
    if (state.session) state.session->begin(number, launch, /*ran=*/false);
  });
}

void Subscriber::end_op(OperatorId op, const Launch& launch) noexcept {
  State& state = *state_;
  if (state.session) state.with_operator(op, [&](std::size_t number) { state.session->end(number, launch); });
}

void Subscriber::end_static_task(TaskKey task, std::optional<bool> overflowed) noexcept {
  State& state = *state_;
  if (!state.session) return;
  const auto found = state.static_operators.find(stream_and_task(task));
  if (found == state.static_operators.end()) return;
  const auto for_each_operator = [&](auto visit) {
    for (const std::size_t number : found->second) {
      const Operator& op = *state.operators[number];
      if (op.static_task != task) continue;
      const Launch launch{.inputs = op.inputs, .outputs = op.outputs, .task = task, .overflowed = overflowed};
      state.guarded(op.name, [&] { visit(number, launch); });
    }
  };
  bool any_selected = false;
  for_each_operator([&](std::size_t number, const Launch& launch) {
    state.session->begin(number, launch, /*ran=*/true);
    any_selected = any_selected || state.session->selects(number);
  });
  for_each_operator([&](std::size_t number, const Launch& launch) {
    // A graph input has no task of its own. It shares its consumer's, and is dumped with it.
    if (any_selected && state.operators[number]->role == Role::graph_input) state.session->select_for_step(number);
    state.session->end(number, launch);
  });
}

std::optional<std::string> Subscriber::fault(const Fault& fault) noexcept {
  State& state = *state_;
  std::optional<std::string> path;
  const auto write = [&] {
    std::unique_lock lock(state.mutex);
    const std::optional<ExceptionScene> scene = state.scene;
    lock.unlock();
    if (scene) path = dump_fault(fault, state.history.find(fault.task), *scene, state.model.device_id, state.writer);
  };
  // The session belongs to another thread.
  catching(write, [&](std::string_view reason) { state.writer.fail("a fault", reason); });
  return path;
}

void Subscriber::lose(std::string_view what, std::string_view reason) noexcept { state_->lose(what, reason); }

void Subscriber::flush() const noexcept {
  state_->guarded("all", [&] { state_->writer.flush(); });
}

std::uint64_t Subscriber::failures() const { return state_->writer.tally().failures; }

Report Subscriber::report() const {
  Report report = state_->earlier;
  if (state_->session) State::add_session(report, *state_->session);
  Tally tally = state_->writer.tally();
  report.files = tally.files;
  report.failures = tally.failures;
  report.reasons = std::move(tally.reasons);
  report.overflows = state_->overflows.count;
  report.first_overflow = state_->overflows.first;
  return report;
}

Report Subscriber::finish() const {
  constexpr std::size_t kMostLogged = 20;
  flush();
  Report result = report();
  const Log& log = state_->writer.environment().log;
  for (std::size_t i = 0; i < std::min(result.unmatched.size(), kMostLogged); ++i)
    log(Severity::warning, result.unmatched[i]);
  if (result.unmatched.size() > kMostLogged) {
    log(Severity::warning, fmt::format("and {} more matched nothing", result.unmatched.size() - kMostLogged));
  }
  if (result.failures > 0) {
    log(Severity::error, fmt::format("{} failed, and {} written", counted(result.failures, "dump"),
                                     counted(result.files, "file") + (result.files == 1 ? " was" : " were")));
  }
  return result;
}

}  // namespace datadump::executor
