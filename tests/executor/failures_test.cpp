// A dump that fails does not stop the executor.
#include "tests/executor/rig.hpp"
#include "tests/support/allocations.hpp"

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

}  // namespace
}  // namespace datadump::test
