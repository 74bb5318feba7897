// A final name always holds a whole file, whatever goes wrong.
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <locale>

#include "runtime/format/file_name.hpp"
#include "tests/helpers/allocations.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/models.hpp"

namespace datadump::test {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

constexpr std::string_view kData = "0123456789";

// Takes at most `bytes_per_write` at a time, and lets a test act before each call.
struct TroubledFiles : capture::FileSystem {
  std::size_t bytes_per_write = SIZE_MAX;
  std::function<int(std::string_view call)> before = [](std::string_view) { return 0; };  // returns an errno or 0
  std::vector<const void*> sources;

  int make_directory(const std::string& path) override {
    const int error = before("mkdir");
    return error != 0 ? -error : FileSystem::make_directory(path);
  }
  int create(const std::string& path) override {
    const int error = before("create");
    return error != 0 ? -error : FileSystem::create(path);
  }
  std::int64_t write(int descriptor, std::span<const iovec> pieces) override {
    if (const int error = before("write")) return -error;
    sources.push_back(pieces[0].iov_base);
    const iovec part{pieces[0].iov_base, std::min(pieces[0].iov_len, bytes_per_write)};
    return FileSystem::write(descriptor, std::span(&part, 1));
  }
  int close(int descriptor) override {
    FileSystem::close(descriptor);
    return -before("close");
  }
  int rename_without_replacing(const std::string& from, const std::string& to) override {
    const int error = before("rename");
    return error != 0 ? -error : FileSystem::rename_without_replacing(from, to);
  }
};

struct TroubledRig {
  explicit TroubledRig(info::DumpData data = info::DumpData::tensor) {
    rig.load(load_of({op({output(bytes_of(kData))})}, data));
  }

  std::shared_ptr<TroubledFiles> files = std::make_shared<TroubledFiles>();
  DumperRig rig{{.files = files}};
};

// Runs `work` in a child process, and returns its wait status.
template <class Work>
int in_child(const Work& work) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(static_cast<int>(work()));
  int status = 0;
  ::waitpid(child, &status, 0);
  return status;
}

std::size_t open_descriptors() { return files_under("/proc/self/fd").size(); }

TEST_CASE("a full disk at any step leaves no file and no descriptor") {
  const auto data = GENERATE(info::DumpData::tensor, info::DumpData::stats);
  const auto failing = GENERATE(table<std::string, int, Status>({{"mkdir", 0, Status::datadump_create_dir_failed},
                                                                 {"create", 1, Status::datadump_open_file_failed},
                                                                 {"write", 0, Status::datadump_write_file_failed},
                                                                 {"write", 3, Status::datadump_write_file_failed},
                                                                 {"close", 0, Status::datadump_write_file_failed},
                                                                 {"rename", 0, Status::datadump_write_file_failed}}));
  int calls = 0;  // outlives the rig, which tries to mark the loss once more as it ends
  TroubledRig troubled(data);
  troubled.files->bytes_per_write = 7;
  troubled.files->before = [&](std::string_view call) {
    return call == std::get<0>(failing) && calls++ >= std::get<1>(failing) ? ENOSPC : 0;
  };
  const std::size_t descriptors = open_descriptors();

  const Outcome outcome = troubled.rig.dump();
  CHECK(outcome.status() == std::get<2>(failing));
  CHECK(outcome.reason().ends_with("No space left on device"));
  CHECK(files_under(".").empty());
  CHECK(open_descriptors() == descriptors);
}

TEST_CASE("a limit on the size of files, met in the kernel, leaves no file") {
  DumperRig rig;
  const Buffer data(100'000);
  rig.load(load_of({op({output(data)})}));
  const int status = in_child([&] {
    const rlimit limit{4096, 4096};
    ::setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, SIG_IGN);
    return rig.dump().status();
  });
  CHECK(WEXITSTATUS(status) == static_cast<int>(Status::datadump_write_file_failed));
  CHECK(files_under(".").empty());
}

TEST_CASE("an unwritable directory fails the dump and gets no file") {
  TroubledRig troubled;
  const bool directory_exists = GENERATE(true, false);
  if (directory_exists) fs::create_directory("dump");
  ::chmod(".", 0555);
  ::chmod("dump", 0555);
  const int status = in_child([&] {
    constexpr uid_t kNobody = 65534;
    if (::geteuid() == 0 && ::setuid(kNobody) != 0) return Status::internal_error;  // root may write anywhere
    return troubled.rig.dump().status();
  });
  ::chmod(".", 0700);
  CHECK(static_cast<Status>(WEXITSTATUS(status)) ==
        (directory_exists ? Status::datadump_open_file_failed : Status::datadump_create_dir_failed));
  CHECK(files_under(".").empty());
}

TEST_CASE("a process killed while writing leaves only a name that readers skip") {
  TroubledRig troubled;
  troubled.files->bytes_per_write = 7;
  const int status = in_child([&] {
    troubled.files->before = [&](std::string_view) {
      return troubled.files->sources.size() == 3 ? std::raise(SIGKILL) : 0;
    };
    return troubled.rig.dump().status();
  });
  CHECK(WTERMSIG(status) == SIGKILL);
  const Names left = files_under("dump");
  REQUIRE(left.size() == 1);
  CHECK(is_partial_file_name(left[0]));
  CHECK(fs::file_size("dump/" + left[0]) == 21);

  CHECK(troubled.rig.dump());
  CHECK(payload_of(fs::path("dump") / kFileName) == kData);
}

TEST_CASE("a name that is taken, by a file or a link, moves the time on by one") {
  TroubledRig troubled;
  fs::create_directory("dump");
  write_text(fs::path("dump") / kFileName, "mine");
  fs::create_symlink("../elsewhere", "dump/Add.add.1.2.1790000000123457");
  CHECK(troubled.rig.dump());
  CHECK(troubled.rig.dump());
  CHECK(read_text(fs::path("dump") / kFileName) == "mine");
  CHECK_FALSE(fs::exists("elsewhere"));
  CHECK(payload_of("dump/Add.add.1.2.1790000000123458") == kData);
  CHECK(payload_of("dump/Add.add.1.2.1790000000123459") == kData);
}

TEST_CASE("a tensor goes to the kernel from its own memory, without a copy") {
  const auto files = std::make_shared<TroubledFiles>();
  DumperRig rig({.files = files});
  const Buffer data(std::size_t{4} << 20);
  rig.load(load_of({op({output(data)})}));
  CHECK(allocations_of([&] { static_cast<void>(rig.dump()); }).bytes < 8192);
  CHECK(files->sources.back() == data.data());
}

TEST_CASE("an operator with more tensors than one system call takes is written whole") {
  DumperRig rig;
  rig.load(load_of({op(std::vector(3000, output(bytes_of("ab"))))}));
  REQUIRE(rig.dump());
  std::string expected;
  for (int i = 0; i < 3000; ++i) expected += "ab";
  CHECK(payload_of(fs::path("dump") / kFileName) == expected);
}

TEST_CASE("a directory that was removed is made again, and a relative one follows the working directory") {
  TroubledRig troubled;
  CHECK(troubled.rig.dump());
  fs::remove_all("dump");
  CHECK(troubled.rig.dump());
  fs::current_path("dump");
  CHECK(troubled.rig.dump());
  CHECK(files_under(".") == Names{kFileName, std::string("dump/") + kFileName});
}

TEST_CASE("files and directories get the reference's permissions") {
  TroubledRig troubled;
  const mode_t before = ::umask(0);
  CHECK(troubled.rig.dump());
  ::umask(before);
  CHECK(fs::status("dump").permissions() == fs::perms(0750));
  CHECK(fs::status(fs::path("dump") / kFileName).permissions() == fs::perms(0666));
}

TEST_CASE("a dump path that is a file, or has a NUL in it, is refused") {
  DumperRig rig;
  write_text("dump", "");
  info::DumpInfo message = load_of({op({})});
  rig.load(message);
  CHECK(rig.dump().status() == Status::datadump_open_file_failed);
  message.dump_path = std::string("other\0/dump", 11);
  rig.load(message);
  CHECK(rig.dump().status() == Status::datadump_create_dir_failed);
  CHECK(files_under(".") == Names{"dump"});
}

TEST_CASE("no model name leaves the dump path") {
  CHECK(model_directory("d", 7, "..") == "d/7/_");
  CHECK(model_directory("d/", 7, ".") == "d/7/_");
  CHECK(model_directory("d", 7, std::string_view("/a\\b\0\n\x7F c.d", 11)) == "d/7/_a_b___ c.d");
  CHECK(model_directory("d", 7, std::string(300, 'm')) == "d/7/" + std::string(255, 'm'));
}

TEST_CASE("names and numbers ignore the process's locale") {
  struct German : std::numpunct<char> {
    [[nodiscard]] char do_decimal_point() const override { return ','; }
    [[nodiscard]] std::string do_grouping() const override { return "\3"; }
  };
  DumperRig rig;
  const std::array<float, 2> values{1234.5F, 0};
  rig.load(load_of({op({output(std::as_bytes(std::span(values)), DataType::float32)})}, info::DumpData::stats));
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new German));
  CHECK(rig.dump());
  std::locale::global(before);
  CHECK(read_text(fmt::format("dump/{}.csv", kFileName))
            .ends_with("\nOutput,0,8,DT_FLOAT,ND,,1234.5,0,617.25,2,0,0,0\n"));
}

TEST_CASE("control characters in a message are shown, not sent to the terminal") {
  CHECK(printable("a\x1B[2J\n\xC2\x9B \xC3\xA9") == "a\\x1b[2J\\x0a\\xc2\\x9b \xC3\xA9");
}

}  // namespace
}  // namespace datadump::test
