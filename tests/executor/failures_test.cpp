// A dump that fails does not stop the executor.
#include "tests/executor/rig.hpp"
#include "tests/helpers/allocations.hpp"

namespace datadump::test {
namespace {

using namespace executor;

TEST_CASE("failed dumps are counted, the first are logged, and the run goes on") {
  Rig rig(R"("dump_list": [{}])");
  const Tensor wild{.data_type = DataType::float32, .shape = {4}, .address = 8};
  const auto bad = rig.declare({"bad", "T"});
  const auto good = rig.declare({"good", "T"});
  for (int step = 0; step < 12; ++step) rig.step({{bad, {.outputs = {&wild, 1}}}, {good, rig.both_sides}});
  rig.step({{static_cast<OperatorId>(2), rig.both_sides}});

  const Report report = rig.subscriber.finish();
  CHECK(report.files == 12);
  CHECK(report.failures == 14);
  CHECK(report.reasons == Texts(10, "cannot dump bad: output 0: cannot read 16 bytes at 0x8"));
  REQUIRE(rig.log.size() == 11);
  CHECK(rig.log.back() == "14 dumps failed, and 12 files were written");
  CHECK(rig.files().size() == 12);
}

TEST_CASE("running out of memory at any point of a dump is one more failure") {
  Rig rig(R"("dump_list": [{}])");
  const auto op = rig.declare({"op", "T"});
  rig.step({{op, rig.both_sides}});
  rig.subscriber.begin_step(0);
  const auto launch = [&] { rig.launch(op, rig.both_sides); };
  const std::size_t count = allocations_of(launch).count;
  for (std::size_t i = 0; i < count; ++i) allocations_of(launch, i);
  const Report report = rig.subscriber.report();
  CHECK(report.failures > 0);
  CHECK(report.failures + report.files == count + 2);
}

struct NotAnException {};

// Sends every kind of event, with data and exception dumps on.
Report report_after_every_event(capture::Environment environment, bool& armed) {
  const ScratchDirectory scratch;
  const Floats values{1, 2};
  const Tensor tensor = tensor_of(values);
  const Launch launch{.inputs = {&tensor, 1}, .outputs = {&tensor, 1}, .task = TaskKey{1, 1}};
  Subscriber subscriber({.name = "net"}, std::move(environment));
  subscriber.configure({.kind = Kind::data, .path = "out", .mode = info::DumpMode::all, .entries = {{}}});
  subscriber.configure({.kind = Kind::exception_norm, .path = "out"});
  const auto op = subscriber.declare({.name = "op", .type = "T", .in_place = true});
  subscriber.declare({.name = "static", .type = "T", .outputs = {tensor}, .static_task = TaskKey{2, 2}});

  armed = true;
  subscriber.begin_step();
  CHECK(subscriber.needs_tensors(op));
  subscriber.begin_op(op, launch);
  subscriber.end_op(op, launch);
  subscriber.end_static_task({2, 2});
  CHECK_FALSE(subscriber.fault({.task = *launch.task}));
  subscriber.begin_op(static_cast<OperatorId>(9), launch);  // never declared
  subscriber.end_step();
  CHECK(subscriber.step() == 1);
  return subscriber.report();
}

TEST_CASE("no event lets out what the log throws") {
  bool armed = false;
  const Report report =
      report_after_every_event({.log = [](Severity, std::string_view) { throw NotAnException(); }}, armed);
  CHECK(report.files == 3);
  CHECK(report.reasons == Texts{"cannot dump a fault: an exception of an unknown type was thrown",
                                "cannot dump an operator: it has not been declared"});
}

TEST_CASE("no event lets out what the clock throws") {
  bool armed = false;
  const auto clock = [&] { return armed ? throw NotAnException() : kNowUs; };
  const Report report = report_after_every_event({.clock_us = clock, .log = [](Severity, std::string_view) {}}, armed);
  CHECK(report.files == 0);
  CHECK(report.failures == 5);
}

TEST_CASE("no event lets out what the file system throws, even while it cleans up") {
  struct Throwing final : capture::FileSystem {
    std::int64_t write(int /*descriptor*/, std::span<const iovec> /*pieces*/) override { throw NotAnException(); }
    int remove(const std::string& /*path*/) override { throw NotAnException(); }
  };
  bool armed = false;
  const Report report = report_after_every_event(
      {.files = std::make_shared<Throwing>(), .log = [](Severity, std::string_view) {}}, armed);
  CHECK(report.files == 0);
  CHECK(report.failures == 5);
}

}  // namespace
}  // namespace datadump::test
