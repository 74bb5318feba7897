// What the subscriber costs an executor when it writes nothing.
#include <algorithm>
#include <chrono>
#include <stdexcept>

#include <benchmark/benchmark.h>

#include "runtime/executor/subscriber.hpp"
#include "tests/bench/harness.hpp"
#include "tests/bench/plain_read.hpp"

namespace datadump::bench {
namespace {

constexpr std::size_t kOperators = 2000;
constexpr std::size_t kScannedSize = std::size_t{64} << 20;

void require_idle(const executor::Subscriber& subscriber) {
  const executor::Report report = subscriber.report();
  if (report.files + report.failures > 0) throw std::runtime_error("the subscriber was meant to dump nothing");
}

// A graph, none of whose operators is among the `listed` names or in the range.
class UnselectedGraph {
 public:
  explicit UnselectedGraph(std::size_t listed) {
    const auto name = [](const char* kind, std::size_t i) {
      return fmt::format("model/layers.{}/self_attn/{}", i, kind);
    };
    executor::Entry entry{.model_name = "model", .layers = std::vector<std::string>(), .ranges = {{"first", "last"}}};
    for (std::size_t i = 0; i < listed; ++i) entry.layers->push_back(name("Softmax", i));
    subscriber_.configure({.kind = executor::Kind::data, .path = scratch(), .entries = {entry}});
    for (std::size_t i = 0; i < kOperators; ++i) ops_.push_back(subscriber_.declare({name("MatMul", i), "MatMul"}));
  }

  void run_step() {
    const executor::Launch launch;
    subscriber_.begin_step();
    for (const executor::OperatorId op : ops_) {
      subscriber_.begin_op(op, launch);
      subscriber_.end_op(op, launch);
    }
    subscriber_.end_step();
  }

  [[nodiscard]] const executor::Subscriber& subscriber() const { return subscriber_; }

 private:
  executor::Subscriber subscriber_{{}};
  std::vector<executor::OperatorId> ops_;
};

void add_unselected_row(std::string work, std::string baseline, double target,
                        const std::function<std::function<void()>()>& make_baseline) {
  add({.work = std::move(work),
       .baseline = std::move(baseline),
       .target = target,
       .pairs = 2001,
       .set_up = [=](const auto& measure) {
         UnselectedGraph graph(10'000);
         measure({.subject = [&] { graph.run_step(); }, .baseline = make_baseline()});
         require_idle(graph.subscriber());
       }});
}

void add_scan_row(DataType type, Pages::Size pages, std::optional<double> target) {
  add({.work =
           fmt::format("Overflow scan, 64 MiB {}{}", name(type), pages == Pages::Size::small ? ", small pages" : ""),
       .baseline = "plain SIMD read",
       .ratio = Ratio::share,
       .target = target,
       .pairs = 41,
       .set_up = [=](const auto& measure) {
         const Pages data(kScannedSize, pages);
         std::ranges::fill(data.bytes(), std::byte{0x3C});  // finite in every type, so all of it is read
         const executor::Tensor output{.data_type = type,
                                       .shape = {static_cast<std::int64_t>(kScannedSize * 8 / *describe(type)->bits)},
                                       .address = address_of(data.bytes().data())};
         executor::Subscriber subscriber({});
         subscriber.configure({.kind = executor::Kind::overflow, .path = scratch()});
         const executor::OperatorId op = subscriber.declare({"op", "Exp"});
         subscriber.begin_step();
         measure({.subject =
                      [&] {
                        subscriber.end_op(op, {.outputs = {&output, 1}});
                      },
                  .baseline = [&] { benchmark::DoNotOptimize(plain_read(data.bytes())); }});
         require_idle(subscriber);
       }});
}

}  // namespace

void add_subscriber_rows() {
  add_unselected_row("2,000 operators that are not selected", "a wait of 50 ns for each", 1, [] {
    return [] {
      const auto until = std::chrono::steady_clock::now() + kOperators * std::chrono::nanoseconds(50);
      while (std::chrono::steady_clock::now() < until) {
      }
    };
  });
  add_unselected_row("2,000 operators that are not among 10,000 names", "the same with 10 names", 1.1,
                     [] { return [graph = std::make_shared<UnselectedGraph>(10)] { graph->run_step(); }; });
  using enum DataType;
  for (const DataType type : {float32, float16, bfloat16}) add_scan_row(type, Pages::Size::huge, 0.6);
  add_scan_row(float16, Pages::Size::small, std::nullopt);
}

}  // namespace datadump::bench
