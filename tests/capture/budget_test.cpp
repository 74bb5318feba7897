// At its limit dumping stops, the model goes on, and no reader takes the run for whole.
#include "runtime/capture/sink.hpp"
#include "tests/capture/long_run_rig.hpp"

namespace datadump::test {
namespace {

void run_steps(LongRunRig& model, std::uint64_t steps, bool repeats = false) {
  for (; model.step < steps; ++model.step) {
    for (std::uint32_t task = 0; task < model.tensors.size(); ++task)
      REQUIRE(model.dump(task, repeats ? 0 : 2 * model.step + task));
  }
}

std::size_t lines_of(const LogRecorder& log) { return std::ranges::count(log.text(), '\n'); }

TEST_CASE("dumping stops between operators, under the largest size and near it, and says so once") {
  const auto store = GENERATE(capture::Store::files, capture::Store::pack);
  const std::uint64_t buffer = GENERATE(0, 1 << 20);
  LongRunRig model({.store = store, .buffer = buffer, .max_size = 1'000'000}, {60'000, 40'000});
  run_steps(model, 30);
  REQUIRE(model.unload());

  CHECK(bytes_under("dump") <= 1'000'000);
  CHECK(bytes_under("dump") > 850'000);
  const ReadBack read;
  CHECK(std::equal(read.outputs.begin(), read.outputs.end(), model.dumped.begin()));
  CHECK(read.is_cut_short);
  CHECK_THAT(read.errors, has_text("the run is cut short") && has_text("DATADUMP_MAX_SIZE, 1000000 bytes"));
  CHECK(model.rig.log.has("DATADUMP_MAX_SIZE"));
  CHECK(lines_of(model.rig.log) == 1);
}

TEST_CASE("what a pack has already costs no budget, also behind a buffer") {
  const std::uint64_t buffer = GENERATE(0, 1 << 20);
  LongRunRig model({.store = capture::Store::pack, .buffer = buffer, .max_size = 300'000}, {100'000});
  run_steps(model, 50, /*repeats=*/true);
  REQUIRE(model.unload());
  const ReadBack read;
  CHECK(read.errors.empty());
  CHECK((read.outputs == model.dumped));
}

TEST_CASE("a small file counts as the block that it takes") {
  LongRunRig model({.max_size = 100 * capture::kDiskBlock}, {8, 8}, info::DumpData::stats);
  run_steps(model, 100);
  const std::size_t blocks = files_under("dump").size() + directories_under("dump").size();
  CHECK(blocks <= 100);
  CHECK(blocks > 90);
}

TEST_CASE("dumping stops for good when others have filled the disk") {
  const auto store = GENERATE(capture::Store::files, capture::Store::pack);
  LongRunRig model({.store = store, .min_free = 1'000'000}, {20'000});
  model.disk->free = 2'000'000;
  run_steps(model, 3);
  const Outputs before = model.dumped;
  model.disk->free = 1'010'000;
  run_steps(model, 4);
  model.disk->free = 2'000'000;
  run_steps(model, 6);
  REQUIRE(model.unload());
  const ReadBack read;
  CHECK((read.outputs == before));
  CHECK_THAT(read.errors, has_text("DATADUMP_MIN_FREE"));
}

TEST_CASE("the real disk is asked, before there is a directory") {
  const bool has_room = GENERATE(true, false);
  LongRunRig model({.min_free = has_room ? 1 : std::uint64_t{1} << 60}, {8});
  run_steps(model, 1);
  const ReadBack read;
  CHECK(read.outputs.size() == (has_room ? 1 : 0));
  CHECK((read.errors.find("DATADUMP_MIN_FREE") == std::string::npos) == has_room);
}

TEST_CASE("each model that loses a dump to the budget is marked, even if read alone") {
  const auto store = GENERATE(capture::Store::files, capture::Store::pack);
  LongRunRig model({.store = store, .max_size = 100'000}, {200'000});
  const std::string small = "small";
  info::DumpInfo other = load_of({op({output(bytes_of(small))}, 9)}, info::DumpData::tensor, 8);
  other.model.step_id_address = address_of(&model.step);
  model.rig.load(other);
  for (; model.step < 3; ++model.step) {
    REQUIRE(model.rig.dumper.dump({2, 9}));
    REQUIRE(model.dump(0, 1));
  }
  REQUIRE(model.unload());
  const ReadBack read("dump/8");
  CHECK(read.outputs.size() == 1);
  CHECK(read.is_cut_short);
  CHECK(lines_of(model.rig.log) == 1);
}

}  // namespace
}  // namespace datadump::test
