// A lost dump leaves a mark, also on a disk that takes nothing more.
#include <thread>

#include "tests/capture/long_run_rig.hpp"

namespace datadump::test {
namespace {

struct FullDisk : capture::FileSystem {
  bool has_inodes = true;
  bool takes_directories = true;

  int make_directory(const std::string& path) override {
    return takes_directories || std::filesystem::exists(path) ? FileSystem::make_directory(path) : -ENOSPC;
  }
  int create(const std::string& path) override { return has_inodes ? FileSystem::create(path) : -ENOSPC; }
};

struct FullDiskRig {
  FullDiskRig() {
    info::DumpInfo message = load_of({op({output(bytes_of(tensor))})});
    message.model.step_id_address = address_of(&step);
    rig.load(message);
  }

  const std::string tensor = "0123";
  std::uint64_t step = 0;
  std::shared_ptr<FullDisk> disk = std::make_shared<FullDisk>();
  DumperRig rig{{.files = disk}};
};

TEST_CASE("a model has one mark however much it loses, beside its steps") {
  const capture::Settings settings{.store = GENERATE(capture::Store::files, capture::Store::pack),
                                   .buffer = GENERATE(0U, 1U << 20)};
  LongRunRig model(settings, {50});
  REQUIRE(model.dump(0, 1));
  REQUIRE(model.rig.apply(*encode(unload_of(99))));
  CHECK(marks_under("dump").empty());
  model.disk->before_write = [] { return ENOSPC; };
  for (model.step = 1; model.step < 5; ++model.step) std::ignore = model.dump(0, 2);
  std::ignore = model.unload();

  const std::vector<std::string> marks = marks_under("dump");
  REQUIRE(marks.size() == 1);
  CHECK(std::ranges::count(marks[0], '/') == 2);
  const std::string expected = "the first in step 1: cannot write a file in";
  CHECK(ReadBack().errors.find(expected) != std::string::npos);
  const std::filesystem::path first = "dump/" + files_under("dump")[0];
  const bool is_pack = settings.store == capture::Store::pack;
  CHECK(ReadBack(is_pack ? first : first.parent_path()).errors.find(expected) != std::string::npos);
}

TEST_CASE("a disk without inodes still gets the mark") {
  FullDiskRig full;
  REQUIRE(full.rig.dump());
  full.disk->has_inodes = false;
  CHECK_FALSE(full.rig.dump());
  CHECK(ReadBack().errors.find("No space left on device") != std::string::npos);
}

TEST_CASE("a mark stands in a parent until its directory can be made") {
  FullDiskRig full;
  std::filesystem::create_directory("dump");
  full.disk->takes_directories = false;
  CHECK_FALSE(full.rig.dump());
  REQUIRE(marks_under("dump").size() == 1);
  CHECK(marks_under("dump")[0].find('/') == std::string::npos);
  CHECK(ReadBack().errors.find("cannot create directory") != std::string::npos);

  full.disk->takes_directories = true;
  REQUIRE(full.rig.dump());
  REQUIRE(marks_under("dump").size() == 1);
  CHECK(std::ranges::count(marks_under("dump")[0], '/') == 2);
}

TEST_CASE("a mark is never written outside the dump_path") {
  FullDiskRig full;
  full.disk->takes_directories = false;
  CHECK_FALSE(full.rig.dump());
  CHECK(marks_under(".").empty());
}

TEST_CASE("a loss after the dumps were deleted is marked again") {
  FullDiskRig full;
  for (int round = 0; round < 2; ++round) {
    REQUIRE(full.rig.dump());
    full.disk->has_inodes = false;
    CHECK_FALSE(full.rig.dump());
    full.disk->has_inodes = true;
    CHECK(marks_under("dump").size() == 1);
    std::filesystem::remove_all("dump");
  }
}

TEST_CASE("dumps that wait in a buffer are late while their writer lives, and not lost") {
  LongRunRig model({.buffer = 1 << 20}, {50});
  REQUIRE(model.dump(0, 1));
  while (ReadBack().outputs.empty()) std::this_thread::yield();
  CHECK(ReadBack().errors.empty());
  CHECK(ReadBack().notes.find("still being written") != std::string::npos);
  REQUIRE(model.unload());
  CHECK(marks_under("dump").empty());
}

}  // namespace
}  // namespace datadump::test
