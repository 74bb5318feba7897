// The options of a walk.
#include "runtime/support/tree_walk.hpp"

#include "tests/helpers/catch.hpp"
#include "tests/helpers/files.hpp"

namespace datadump::test {
namespace {

TEST_CASE("a walk goes as deep as it is told, and follows links only on request") {
  using Found = std::vector<std::string>;
  const ScratchDirectory scratch;
  for (const char* directory : {"top/2", "top/10", "top/.hidden", "outside"}) {
    std::filesystem::create_directories(directory);
    write_text(std::string(directory) + "/f", "");
  }
  std::filesystem::create_symlink("../outside", "top/link");
  std::filesystem::create_symlink("..", "top/2/loop");
  std::filesystem::create_symlink("nowhere", "top/broken");
  const auto find = [](const WalkOptions& options) {
    return find_files("top", options, [](const Outcome& failed) { FAIL(failed.reason()); });
  };
  const auto is_hidden = [](std::string_view name) { return name.starts_with('.'); };

  CHECK(find({}) == Found{"top/.hidden/f", "top/2/f", "top/10/f", "top/broken"});
  CHECK(find({.recursive = false}) == Found{"top/broken"});
  CHECK(find({.follow_links = true, .skip = is_hidden}) == Found{"top/2/f", "top/10/f", "top/broken", "top/link/f"});
}

TEST_CASE("a walk reports a directory that it cannot read") {
  const ScratchDirectory scratch;
  Outcome reported;
  CHECK(find_files("absent", {}, [&](const Outcome& failed) { reported = failed; }).empty());
  CHECK(name(reported.kind()) == "missing");
  CHECK(reported.path() == "absent");
}

}  // namespace
}  // namespace datadump::test
