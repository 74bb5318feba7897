// A pack gives back what went in, and whatever happens to it, nothing else.
#include <sys/mman.h>

#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "runtime/capture/seen_tensors.hpp"
#include "runtime/format/pack_reader.hpp"
#include "tests/capture/long_run_rig.hpp"

namespace datadump::test {
namespace {

constexpr std::size_t kLargeTensor = (std::size_t{3} << 20) + 5;

std::string only_pack() {
  const std::vector<std::string> files = files_under("dump");
  REQUIRE(files.size() == 1);
  return "dump/" + files[0];
}

// Three steps, in which task 0 has a weight and the others change. One is too large to be checked at once.
struct SmallPack {
  SmallPack() {
    for (; model.step < 3; ++model.step) {
      REQUIRE(model.dump(0, 99));
      REQUIRE(model.dump(1, model.step));
      if (model.step == 1) REQUIRE(model.dump(2, 7));
    }
    REQUIRE(model.unload());
    path = only_pack();
    bytes = read_text(path);
    const auto reader = pack::Reader::open(path);
    const pack::Condition condition = reader->walk([&](const pack::FileEntry& entry, pack::Extent extent) {
      const pack::Part& part = entry.parts.at(0);
      const auto task = static_cast<std::uint32_t>(text_of(entry.name)[8] - '0');
      records.push_back({{*entry.step, task},
                         {extent.begin, extent.end - *entry.stored_size},
                         {*part.offset, *part.offset + part.size}});
    });
    REQUIRE(condition.damage.empty());
    REQUIRE(records.size() == model.dumped.size());
  }

  // Those that need none of these bytes.
  [[nodiscard]] Outputs spared_by(std::uint64_t first, std::uint64_t end) const {
    const auto is_hit = [&](pack::Extent extent) { return extent.begin < end && first < extent.end; };
    Outputs spared;
    for (const Placed& record : records) {
      if (!is_hit(record.entry) && !is_hit(record.tensor)) spared.insert(*model.dumped.find(record.key));
    }
    return spared;
  }

  struct Placed {
    Outputs::key_type key;
    pack::Extent entry, tensor;
  };

  LongRunRig model{kPack, {40, 12, pack::Reader::kSmallPart + 1}};
  std::string path;
  std::string bytes;
  std::vector<Placed> records;
};

TEST_CASE("a pack is one file, and has each distinct tensor once") {
  const std::size_t size = GENERATE(std::size_t{10'000}, kLargeTensor);
  LongRunRig model(kPack, {size, size, 0});
  for (; model.step < 4; ++model.step) {
    REQUIRE(model.dump(0, 1000));
    REQUIRE(model.dump(1, model.step % 2));
    REQUIRE(model.dump(2, 0));
  }
  REQUIRE(model.unload());
  const ReadBack read;
  CHECK((read.errors + read.notes).empty());
  CHECK((read.outputs == model.dumped));
  CHECK(std::filesystem::file_size(only_pack()) / size == 3);
}

TEST_CASE("a pack cut at any byte gives each whole record, and says that it is cut short") {
  const SmallPack small;
  std::vector<std::size_t> wrong;
  for (std::size_t size = small.bytes.size(); size-- > 0;) {
    std::filesystem::resize_file(small.path, size);
    const ReadBack read;
    if (read.outputs != small.spared_by(size, SIZE_MAX) || read.errors.find("cut short") == std::string::npos)
      wrong.push_back(size);
  }
  CHECK(wrong.empty());
}

TEST_CASE("a pack with any one byte changed gives each record that does not need it, and names the damage") {
  const SmallPack small;
  std::mt19937 random(1);
  std::fstream file(small.path, std::ios::in | std::ios::out | std::ios::binary);
  std::vector<std::size_t> wrong;
  for (std::size_t at = 0; at < small.bytes.size(); ++at) {
    const auto put = [&](char byte) { file.seekp(static_cast<std::streamoff>(at)).put(byte).flush(); };
    put(static_cast<char>(small.bytes[at] ^ (1 + random() % 255)));
    const ReadBack read;
    if (read.outputs != small.spared_by(at, at + 1) || read.errors.find(small.path) == std::string::npos)
      wrong.push_back(at);
    put(small.bytes[at]);
  }
  CHECK(wrong.empty());
}

TEST_CASE("a tensor that holds a pack is not taken for records when the entry before it is lost") {
  const std::string inner = SmallPack().bytes;
  LongRunRig model(kPack, {inner.size(), 8});
  std::ranges::copy(inner, model.tensors[0].begin());
  REQUIRE(model.rig.dumper.dump({2, 0}));
  REQUIRE(model.dump(1, 5));
  REQUIRE(model.unload());
  std::string bytes = read_text(only_pack());
  bytes[pack::kFileHeadSize] ^= 1;
  write_text(only_pack(), bytes);
  CHECK((ReadBack().outputs == model.dumped));
}

TEST_CASE("a pack of a later version is refused as that") {
  const SmallPack small;
  write_text(small.path,
             std::string(text_of(*encode(pack::FileHead{.version = 3}))) + small.bytes.substr(pack::kFileHeadSize));
  CHECK_THAT(ReadBack().errors, has_text("the pack has version 3, and this program reads 1 to 2"));
}

TEST_CASE("a pack that grows is read as far as it goes, even in the middle of a record") {
  LongRunRig model(kPack, {100});
  REQUIRE(model.dump(0, 1));
  const Outputs first = model.dumped;
  ++model.step;
  model.disk->bytes_per_write = 30;
  int looks = 0;
  model.disk->before_write = [&] {
    const ReadBack read;
    looks += read.errors.empty() && read.outputs == first && read.notes.find("still being written") != std::string::npos
                 ? 1
                 : -100;
    return 0;
  };
  REQUIRE(model.dump(0, 2));
  model.disk->before_write = [] { return 0; };
  CHECK(looks > 5);
  CHECK((ReadBack().outputs == model.dumped));
}

TEST_CASE("a disk that is full at random moments costs a pack only the dumps that failed") {
  LongRunRig model(kPack, {50, 3000, kLargeTensor / 2});
  std::mt19937 random(2);
  model.disk->bytes_per_write = 400'000;
  model.disk->before_write = [&] { return random() % 12 == 0 ? ENOSPC : 0; };
  int failures = 0;
  for (; model.step < 40; ++model.step) {
    for (std::uint32_t task = 0; task < (model.step % 8 == 0 ? 3 : 2); ++task) {
      const Outcome outcome = model.dump(task, random() % 4);
      failures += outcome.status() == Status::datadump_write_file_failed ? 1 : 0;
    }
  }
  model.disk->before_write = [] { return 0; };
  REQUIRE(model.unload());
  const ReadBack read(only_pack());
  CHECK(failures > 10);
  CHECK(read.errors.find("dumps are lost, the first in step") != std::string::npos);
  CHECK((read.outputs == model.dumped));
  std::filesystem::copy_file(only_pack(), "alone.ddpack");
  CHECK(ReadBack("alone.ddpack").errors.find("lost a dump") != std::string::npos);
}

TEST_CASE("a writer that is killed at a random moment loses no record that it had reported") {
  const unsigned moment_us = GENERATE(0U, 137U, 911U, 2503U, 7001U);
  LongRunRig model(kPack, {70'000});
  auto* reported = static_cast<std::atomic<std::uint64_t>*>(
      ::mmap(nullptr, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const pid_t child = ::fork();
  if (child == 0) {
    LongRunRig own(kPack, {70'000});  // a forked one would flush each record
    std::filesystem::current_path(model.rig.directory.path());
    own.disk->bytes_per_write = 9000;
    for (; own.step < 2000 && own.dump(0, own.step); ++own.step) ++*reported;
    ::pause();
  }
  while (*reported == 0) std::this_thread::yield();
  std::this_thread::sleep_for(std::chrono::microseconds(moment_us));
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);

  const ReadBack read;
  CHECK(read.is_cut_short);
  CHECK(read.outputs.size() - *reported <= 1);
  std::filesystem::rename("dump", "killed");
  for (; model.step < read.outputs.size(); ++model.step) REQUIRE(model.dump(0, model.step));
  CHECK((read.outputs == model.dumped));
}

TEST_CASE("a forked child writes a pack of its own, which is whole though it never closes it") {
  LongRunRig model(kPack, {100, 100});
  REQUIRE(model.dump(0, 1));
  const pid_t child = ::fork();
  if (child == 0) ::_exit(model.dump(1, 1) ? 0 : 1);
  int status = 1;
  ::waitpid(child, &status, 0);
  REQUIRE(status == 0);
  ++model.step;
  REQUIRE(model.dump(0, 2));
  REQUIRE(model.unload());
  model.dumped[{0, 1}] = model.dumped[{0, 0}];
  const ReadBack read;
  CHECK(files_under("dump").size() == 2);
  CHECK((read.errors + read.notes).empty());
  CHECK((read.outputs == model.dumped));
}

TEST_CASE("a tensor that changes while it is packed is stored with a hash that fits") {
  LongRunRig model(kPack, {kLargeTensor});
  model.disk->before_write = [&] { return ++model.tensors[0].back(), 0; };
  REQUIRE(model.dump(0, 1));
  REQUIRE(model.unload());
  const ReadBack read;
  CHECK(read.errors.empty());
  CHECK((read.outputs.at({0, 0}).substr(0, kLargeTensor - 1) == model.tensors[0].substr(0, kLargeTensor - 1)));
}

TEST_CASE("a pack that is deleted while it is open is begun again at the next step, with its weights") {
  LongRunRig model(kPack, {100});
  REQUIRE(model.dump(0, 1));
  std::filesystem::remove_all("dump");
  model.dumped.clear();
  ++model.step;
  REQUIRE(model.dump(0, 1));
  REQUIRE(model.unload());
  CHECK((ReadBack().outputs == model.dumped));
}

TEST_CASE("a pack that is cut off where its writer once paused does not pass for whole") {
  LongRunRig model(kPack, {50});
  REQUIRE(model.dump(0, 1));
  REQUIRE(model.rig.apply(*encode(unload_of(99))));
  const std::uint64_t size_at_pause = std::filesystem::file_size(only_pack());
  CHECK(ReadBack().errors.empty());
  ++model.step;
  REQUIRE(model.dump(0, 2));
  REQUIRE(model.unload());
  CHECK((ReadBack().errors.empty() && ReadBack().outputs == model.dumped));
  std::filesystem::resize_file(only_pack(), size_at_pause);
  CHECK(ReadBack().is_cut_short);
}

TEST_CASE("models that take turns have one pack each, however many they are") {
  constexpr std::uint32_t kModels = 40;
  DumperRig rig({.settings = kPack});
  const std::string weight(100, 'w');
  std::uint64_t step = 0;
  for (std::uint32_t id = 0; id < kModels; ++id) {
    info::DumpInfo message = load_of({op({output(bytes_of(weight))}, id)}, info::DumpData::tensor, id);
    message.model.step_id_address = address_of(&step);
    rig.load(message);
  }
  const std::size_t descriptors = files_under("/proc/self/fd").size();
  for (; step < 3; ++step) {
    for (std::uint32_t id = 0; id < kModels; ++id) REQUIRE(rig.dumper.dump({2, id}));
  }
  CHECK(files_under("/proc/self/fd").size() <= descriptors + 16 + 1);  // and the spare for a mark
  REQUIRE(rig.apply(*encode(unload_of())));
  const ReadBack read;
  CHECK(files_under("dump").size() == kModels);
  CHECK(read.errors.empty());
  CHECK(read.outputs.size() == std::size_t{3} * kModels);
}

TEST_CASE("an address that cannot be read fails the dump, and leaves the rest of the pack sound") {
  const std::uint64_t size = GENERATE(std::uint64_t{8}, kLargeTensor, std::uint64_t{1} << 60);
  const std::uint64_t buffer = GENERATE(0, 1 << 20);
  DumperRig rig({.settings = {{.store = capture::Store::pack, .buffer = buffer}}});
  const std::string good = "good";
  rig.load(load_of({op({output(4096, size)}), op({output(bytes_of(good))}, 5)}));
  CHECK(rig.dump().status() == Status::datadump_address_invalid);
  REQUIRE(rig.dumper.dump({2, 5}));
  REQUIRE(rig.apply(*encode(unload_of())));
  const auto run = store::open_run("dump");
  CHECK(run->has_holes);
  CHECK(run->dumps.size() == 1);
}

TEST_CASE("weights outlast ten times as many other tensors as are remembered") {
  capture::SeenTensors seen(1 << 17);
  const auto find_or_add = [&](std::uint64_t pack, Hash hash, std::uint64_t offset) {
    capture::SeenTensors::Place& place = seen.at(pack, hash);
    if (place.offset == 0) place.offset = offset + 1;
    return place.offset - 1;
  };
  std::mt19937_64 random(3);
  std::vector<Hash> weights(1000);
  for (Hash& weight : weights) weight = {random(), random()};
  std::uint64_t stored_again = 0;
  for (std::uint64_t step = 0; step < 130; ++step) {
    for (const Hash weight : weights) stored_again += find_or_add(1, weight, step) != 0 ? 1 : 0;
    for (int i = 0; i < 10'000; ++i) find_or_add(1, {random(), random()}, step);
  }
  CHECK(stored_again == 0);
  CHECK(find_or_add(2, weights[0], 77) == 77);
}

}  // namespace
}  // namespace datadump::test
