// Changing the configuration of a subscriber while it runs.
#include <thread>

#include "tests/executor/rig.hpp"

namespace datadump::test {
namespace {

using namespace executor;

TEST_CASE("switching takes effect between steps, and only a static model counts the steps in between") {
  const bool is_static = GENERATE(false, true);
  Rig rig(R"("dump_list": [{}])", {.name = "net", .is_static = is_static});
  const auto op = rig.declare({"op", "T"});
  rig.subscriber.begin_step();
  rig.subscriber.switch_off();
  rig.launch(op, rig.both_sides);
  rig.subscriber.end_step();
  rig.step({{op, rig.both_sides}});

  rig.now_us += 2'000'000;
  rig.subscriber.begin_step();
  rig.configure(R"("dump_list": [{}])");
  rig.launch(op, rig.both_sides);
  rig.subscriber.end_step();
  rig.configure(R"("dump_list": [])");  // of no kind, so it changes nothing
  rig.step({{op, rig.both_sides}});
  rig.subscriber.begin_step(40);
  rig.launch(op, rig.both_sides);

  CHECK(rig.files() ==
        Texts{"net/0/0/T.op.0.0", is_static ? "net/0/3/T.op.0.0" : "net/0/1/T.op.0.0", "net/0/40/T.op.0.0"});
  CHECK(rig.subscriber.report().directories.size() == 2);
}

TEST_CASE("executors on different threads have their own configurations, which a third may change") {
  Rig first(R"("dump_list": [{"layer": ["a"]}])", {.name = "first"});
  Subscriber second({.name = "second"});
  const Config config{.kind = Kind::data, .path = "other", .entries = {{.layers = Texts{"b"}}}};
  second.configure(config);
  const auto run = [&](Subscriber& subscriber) {
    const std::array ops{subscriber.declare({"a", "T"}), subscriber.declare({"b", "T"})};
    for (int step = 0; step < 20; ++step) {
      subscriber.begin_step();
      for (const OperatorId op : ops)
        subscriber.begin_op(op, first.both_sides), subscriber.end_op(op, first.both_sides);
      subscriber.end_step();
    }
  };
  {
    const std::jthread one(run, std::ref(first.subscriber));
    const std::jthread two(run, std::ref(second));
    for (int i = 0; i < 20; ++i) second.configure(config);
  }
  for (const auto& [root, name] : {std::pair("out", "/T.a."), std::pair("other", "/T.b.")}) {
    const Texts paths = files_under(root);
    CHECK(paths.size() == 20);
    for (const std::string& path : paths) CHECK(path.find(name) != std::string::npos);
  }
}

}  // namespace
}  // namespace datadump::test
