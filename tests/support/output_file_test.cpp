// Files that are written in place.
#include "runtime/support/output_file.hpp"

#include "tests/helpers/catch.hpp"
#include "tests/helpers/files.hpp"

namespace datadump::test {
namespace {

TEST_CASE("a file in place is visible while it grows, and stays without a commit") {
  const ScratchDirectory scratch;
  {
    auto file = OutputFile::create_in_place("log");
    REQUIRE(file);
    REQUIRE(file->write("one"));
    CHECK(read_text("log") == "one");
    REQUIRE(file->write(bytes_of(std::string_view(" and")), bytes_of(std::string_view(" two"))));
  }
  CHECK(read_text("log") == "one and two");
}

TEST_CASE("a file in place replaces no file and follows no link") {
  const ScratchDirectory scratch;
  write_text("old", "kept");
  std::filesystem::create_symlink("target", "link");
  CHECK_FALSE(OutputFile::create_in_place("link"));
  CHECK_FALSE(write_new_file("old", {}, {}));
  CHECK(read_text("old") == "kept");
  CHECK_FALSE(std::filesystem::exists("target"));
}

}  // namespace
}  // namespace datadump::test
