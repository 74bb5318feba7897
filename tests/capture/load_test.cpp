// Loading, unloading and rebinding.
#include <future>
#include <random>
#include <set>
#include <thread>

#include <nlohmann/json.hpp>

#include "tests/helpers/allocations.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/models.hpp"
#include "tests/helpers/test_host.hpp"

namespace datadump::test {
namespace {

using capture::LoadPolicy;
using capture::Registry;
using capture::TaskKey;
using nlohmann::json;

json manifest() { return json::parse(read_text(vectors() / "dump-info/manifest.json")); }
Buffer blob_of(const json& each) { return read_file(vectors() / "dump-info" / each["file"].get<std::string>()); }

// Each operator under the key, as "model/name".
std::vector<std::string> owners(Registry& registry, TaskKey key) {
  const auto found = registry.find(key);
  std::vector<std::string> names;
  names.reserve(found.size());
  for (std::size_t i = 0; i < found.size(); ++i)
    names.push_back(fmt::format("{}/{}", found.model_id(i).value_or(0), found.op(i).name));
  return names;
}

std::vector<info::Op> many_ops(std::uint32_t count, std::uint32_t stream) {
  std::vector<info::Op> ops;
  ops.reserve(count);
  for (std::uint32_t task = 0; task < count; ++task) ops.push_back(op({}, task, stream));
  return ops;
}

// Operators that are only keys and a name.
class Keys final : public capture::OpSet {
 public:
  Keys(std::vector<TaskKey> keys, std::string name, std::shared_ptr<void> token = nullptr)
      : keys_(std::move(keys)), name_(std::move(name)), token_(std::move(token)) {}
  [[nodiscard]] std::size_t size() const override { return keys_.size(); }
  [[nodiscard]] TaskKey key(std::size_t index) const override { return keys_[index]; }
  [[nodiscard]] capture::Op op(std::size_t /*index*/) const override {
    capture::Op op;
    op.name = name_;
    return op;
  }

 private:
  std::vector<TaskKey> keys_;
  std::string name_;
  std::shared_ptr<void> token_;
};

Status status_for(const json& vector) {
  // The reference takes only single AI Core ops with raw addresses. We take every task type, and every
  // address type but NANO, which needs bases from the host. We also take a protobuf.
  const std::set<std::string> now_supported{"bad-protobuf.bin",
                                            "unsupported-aicpu-task.bin",
                                            "unsupported-multi-op.bin",
                                            "unsupported-traditional-address.bin",
                                            "unsupported-unselected-side-unsupported.bin",
                                            "unsupported-duplicate-key-later-unsupported.bin"};
  return now_supported.contains(vector["file"]) ? Status::ok : vector["status"].get<Status>();
}

TEST_CASE("every dump-info vector gives the recorded status through the plugin", "[.fresh]") {
  const CapturedStderr log;
  TestHost host;
  REQUIRE(host.connect() == Status::ok);
  const json cases = manifest()["vectors"];
  for (const json& each : cases) {
    INFO(each["file"]);
    CHECK(host.load(blob_of(each)) == status_for(each));
  }
}

TEST_CASE("every dump-info vector gives the recorded status, and a refusal changes nothing") {
  const json cases = manifest()["vectors"];
  CHECK(cases.size() == 100);
  for (const json& each : cases) {
    INFO(each["file"]);
    DumperRig rig;
    info::DumpInfo earlier = load_of({op({})});
    earlier.ops->at(0).name = "earlier";
    rig.load(earlier);

    const Outcome outcome = rig.apply(blob_of(each));
    CHECK(outcome.status() == status_for(each));
    if (!outcome) {
      CHECK(outcome.reason().size() > std::string("dump info refused: ").size());
      CHECK(owners(rig.dumper.registry(), {2, 1}) == std::vector<std::string>{"7/earlier"});
    }
    for (const json& loaded : each.value("/decoded/ops"_json_pointer, json::array())) {
      CHECK(owners(rig.dumper.registry(), {loaded["stream_id"], loaded["task_id"]}) ==
            std::vector{
                fmt::format("{}/{}", each["decoded"]["model_id"].get<std::uint32_t>(), from_latin1(loaded["name"]))});
    }
  }
}

TEST_CASE("the sequences of loads and unloads leave the recorded table") {
  const json sequences = manifest()["sequences"];
  for (const json& sequence : sequences) {
    DumperRig rig;
    for (json step : sequence["steps"]) {
      INFO(step["file"]);
      if (step["file"] ==
          "seq-reload-2.bin") {  // its one op is an AICPU task, which we support: the reload takes effect
        step["status"] = Status::ok;
        for (json& lookup : step["lookups"])
          lookup["op"] = lookup["task_id"] == 1 ? json{{"model_id", 1}, {"name", "m1_e"}} : json();
      }
      CHECK(rig.apply(blob_of(step)).status() == step["status"].get<Status>());
      for (const json& lookup : step["lookups"]) {
        std::vector<std::string> expected;
        if (!lookup["op"].is_null())
          expected = {
              fmt::format("{}/{}", lookup["op"]["model_id"].get<int>(), lookup["op"]["name"].get<std::string>())};
        CHECK(owners(rig.dumper.registry(), {lookup["stream_id"], lookup["task_id"]}) == expected);
      }
    }
  }
}

TEST_CASE("taking another model's key is logged, and reloading one's own is not") {
  DumperRig rig;
  rig.load(load_of({op({}), op({})}));
  rig.load(load_of({op({})}));
  CHECK(rig.log.text().empty());
  rig.load(load_of({op({})}, info::DumpData::tensor, 8));
  CHECK(rig.log.has("model 8 takes over 1 of"));
}

TEST_CASE("NANO addresses are refused without bases, unless a later op replaces theirs") {
  DumperRig rig;
  const info::Op nano = op({output(0, 4, DataType::uint8, info::AddressType::nano_io)});
  CHECK(rig.apply(*encode(load_of({op({}), nano}))).status() == Status::not_supported);
  CHECK(rig.apply(*encode(load_of({nano, op({})}))));
  CHECK(rig.apply(*encode(load_of({nano})), capture::NanoBases{}));
}

TEST_CASE("a load that runs out of memory at any point changes nothing") {
  const Buffer blob = *encode(load_of(many_ops(200, 2)));
  for (std::size_t allocation = 0;; ++allocation) {
    DumperRig rig;
    rig.load(load_of({op({}, 500)}));
    bool threw = false;
    allocations_of(
        [&] {
          try {
            static_cast<void>(rig.apply(blob));
          } catch (const std::bad_alloc&) {
            threw = true;
          }
        },
        allocation);
    CHECK(owners(rig.dumper.registry(), {2, 500}).size() == (threw ? 1 : 0));
    CHECK(owners(rig.dumper.registry(), {2, 1}).size() == (threw ? 0 : 1));
    if (!threw) {
      CHECK(allocation > 3);
      break;
    }
  }
}

TEST_CASE("a load allocates the same few blocks beside a large table as in an empty one") {
  const Buffer small = *encode(load_of(many_ops(10, 9), info::DumpData::tensor, 1));
  DumperRig rig;
  rig.load(load_of({op({})}));
  const Allocations beside_one = allocations_of([&] { static_cast<void>(rig.apply(small)); });
  rig.load(unload_of(1));
  rig.load(load_of(many_ops(20'000, 0)));
  const Allocations beside_many = allocations_of([&] { static_cast<void>(rig.apply(small)); });
  CHECK(beside_many.bytes == beside_one.bytes);
  CHECK(beside_many.count < 10);
}

TEST_CASE("under random loads of both policies, unloads and erasures, the registry agrees with a plain list") {
  std::mt19937 random(3);
  const auto random_key = [&] {
    const auto below = [&](unsigned limit) { return static_cast<std::uint32_t>(random() % limit); };
    return TaskKey{below(3), below(150), below(2), TaskKey::kNone};
  };
  struct Entry {
    TaskKey key;
    std::uint32_t model;
    std::string name;
  };
  std::vector<Entry> expected;
  Registry registry;
  for (int round = 0; round < 300; ++round) {
    const auto model = static_cast<std::uint32_t>(random() % 6);
    const auto action = random() % 5;
    const LoadPolicy policy = action == 1 ? LoadPolicy::replace : LoadPolicy::add;
    if (action <= 1) std::erase_if(expected, [&](const Entry& each) { return each.model == model; });
    if (action == 0) {
      registry.unload(model);
    } else if (action == 4) {
      const std::vector<TaskKey> listed{random_key(), random_key()};
      std::vector<TaskKey> keys = listed;
      for (const Entry& each : expected) {
        if (each.model == model) keys.push_back(each.key);
      }
      std::erase_if(expected, [&](const Entry& each) { return std::ranges::count(keys, each.key) > 0; });
      registry.erase(listed, model);
    } else {
      std::vector<TaskKey> keys(random() % 90);
      for (TaskKey& key : keys) {
        key = random_key();
        if (policy == LoadPolicy::replace) std::erase_if(expected, [&](const Entry& each) { return each.key == key; });
        expected.push_back({key, model, std::to_string(round)});
      }
      registry.load(model, std::make_unique<Keys>(keys, std::to_string(round)), policy);
    }
    for (int probe = 0; probe < 20; ++probe) {
      const TaskKey key = random_key();
      std::vector<std::string> names;
      for (const Entry& each : expected) {
        if (each.key == key) names.push_back(fmt::format("{}/{}", each.model, each.name));
      }
      REQUIRE(owners(registry, key) == names);
    }
  }
}

TEST_CASE("a load that has lost all its keys is freed without an unload") {
  Registry registry;
  const auto token = std::make_shared<int>();
  registry.load(1, std::make_unique<Keys>(std::vector<TaskKey>{{0, 1}, {0, 2}}, "a", token), LoadPolicy::replace);
  registry.load(2, std::make_unique<Keys>(std::vector<TaskKey>{{0, 1}}, "b"), LoadPolicy::replace);
  CHECK(token.use_count() == 2);
  registry.load(3, std::make_unique<Keys>(std::vector<TaskKey>{{0, 2}}, "c"), LoadPolicy::replace);
  CHECK(token.use_count() == 1);
}

TEST_CASE("an unload waits for a dump of its model, even of a load that was replaced, and for no other") {
  using namespace std::chrono_literals;
  DumperRig rig;
  rig.load(load_of({op({})}));
  rig.load(load_of({op({}, 5)}, info::DumpData::tensor, 8));
  std::future<void> unloading;
  {
    const auto reading = rig.dumper.registry().find({2, 1});
    rig.load(load_of({op({}, 3)}));
    rig.load(unload_of(8));
    unloading = std::async(std::launch::async, [&] { rig.load(unload_of(7)); });
    while (!owners(rig.dumper.registry(), {2, 3}).empty()) std::this_thread::yield();
    CHECK(unloading.wait_for(50ms) == std::future_status::timeout);
    CHECK(reading.op(0).name == "add");
  }
  unloading.get();
}

}  // namespace
}  // namespace datadump::test
