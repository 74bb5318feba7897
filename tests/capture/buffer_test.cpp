// With a buffer the stream waits for a copy, and nothing is dropped.
#include <future>
#include <random>

#include "tests/capture/long_run_rig.hpp"

namespace datadump::test {
namespace {

using namespace std::chrono_literals;

capture::Settings with_buffer(capture::Store store, std::uint64_t size) { return {.store = store, .buffer = size}; }

TEST_CASE(
    "dumps return while the disk stands still, wait when the buffer is full, and are all there after the unload") {
  const auto store = GENERATE(capture::Store::files, capture::Store::pack);
  LongRunRig model(with_buffer(store, 100'000), {30'000});
  std::promise<void> disk_moves;
  model.disk->before_write = [moves = disk_moves.get_future().share()] { return moves.wait(), 0; };
  for (; model.step < 3; ++model.step) CHECK(model.dump(0, model.step));

  auto fourth = std::async(std::launch::async, [&] { return model.dump(0, 3); });
  CHECK(fourth.wait_for(50ms) == std::future_status::timeout);
  disk_moves.set_value();
  REQUIRE(fourth.get());
  REQUIRE(model.unload());
  const ReadBack read;
  CHECK((read.errors + read.notes).empty());
  CHECK(read.outputs.size() == 4);
  CHECK((read.outputs == model.dumped));
}

TEST_CASE("records of any size, from several threads, pass through a small buffer unharmed") {
  const auto store = GENERATE(capture::Store::files, capture::Store::pack);
  const std::vector<std::size_t> sizes{0, 1, 700, 20'000, 32'768, 40'001, 65'535, 65'536, 65'537, 200'000};
  LongRunRig model(with_buffer(store, 65'536), sizes);
  std::mt19937 random(1);
  for (; model.step < 12; ++model.step) {
    std::vector<std::uint32_t> tasks;
    for (std::uint32_t task = 0; task < sizes.size(); ++task) {
      std::ranges::fill(model.tensors[task], static_cast<char>(random()));
      model.dumped[{model.step, task}] = model.tensors[task];
      tasks.push_back(task);
    }
    std::ranges::shuffle(tasks, random);
    const auto dump_all = [&](std::span<const std::uint32_t> own) {
      return std::ranges::all_of(own, [&](std::uint32_t task) {
        return static_cast<bool>(model.rig.dumper.dump({2, task}));
      });
    };
    auto other = std::async(std::launch::async, dump_all, std::span(tasks).first(5));
    CHECK(dump_all(std::span(tasks).subspan(5)));
    CHECK(other.get());
  }
  REQUIRE(model.unload());
  CHECK((ReadBack().outputs == model.dumped));
}

TEST_CASE("a write that fails in the buffer is reported once, by the next dump or by the unload") {
  const auto store = GENERATE(capture::Store::files, capture::Store::pack);
  const bool dumps_again = GENERATE(true, false);
  LongRunRig model(with_buffer(store, 1000), {1000});
  std::atomic<int> writes = 0;
  model.disk->before_write = [&] { return writes++ == 0 ? ENOSPC : 0; };
  REQUIRE(model.dump(0, 1));
  ++model.step;

  const Outcome late = dumps_again ? model.dump(0, 2) : model.unload();  // it has to wait for the room
  CHECK(late.status() == Status::datadump_write_file_failed);
  CHECK_THAT(late.reason(), has_text("an earlier dump is lost: Add.add.0.2.") && has_text("No space left"));
  CHECK(model.unload());
  CHECK(ReadBack().outputs.size() == (dumps_again ? 1 : 0));
}

TEST_CASE("a process that exits without an unload has its buffer written") {
  const auto store = GENERATE(capture::Store::files, capture::Store::pack);
  const ScratchDirectory directory;
  std::fflush(nullptr);
  const pid_t child = ::fork();
  if (child == 0) {
    LongRunRig model(with_buffer(store, 1 << 20), {100});
    std::filesystem::current_path(directory.path());
    model.disk->before_write = [] { return std::this_thread::sleep_for(5ms), 0; };
    while (model.step < 10 && model.dump(0, model.step)) ++model.step;
    std::exit(0);
  }
  ::waitpid(child, nullptr, 0);
  const ReadBack read;
  CHECK((read.errors + read.notes).empty());
  CHECK(read.outputs.size() == 10);
}

TEST_CASE("a relative path means the directory at the time of the dump, not of the write") {
  LongRunRig model(with_buffer(capture::Store::files, 1 << 20), {100});
  std::promise<void> disk_moves;
  model.disk->before_write = [moves = disk_moves.get_future().share()] { return moves.wait(), 0; };
  for (; model.step < 2; ++model.step) CHECK(model.dump(0, model.step));
  {
    const ScratchDirectory elsewhere;
    disk_moves.set_value();
    REQUIRE(model.unload());
  }
  CHECK((ReadBack().outputs == model.dumped));
}

}  // namespace
}  // namespace datadump::test
