// The kind and the path of a failure.
#include "runtime/support/input_file.hpp"
#include "runtime/support/output_file.hpp"
#include "runtime/tensor/npy.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/files.hpp"

namespace datadump::test {
namespace {

void check_problem(const Outcome& outcome, ProblemKind kind, const std::string& path) {
  CHECK(outcome.status() == Status::invalid_param);
  CHECK(name(outcome.kind()) == name(kind));
  CHECK(outcome.path() == path);
}

TEST_CASE("the file helpers say what kind of problem which file has") {
  const ScratchDirectory scratch;
  write_text("four", "1234");
  check_problem(InputFile::open("absent").error(), ProblemKind::missing, "absent");
  check_problem(InputFile::open(".").error(), ProblemKind::unreadable, ".");
  check_problem(read_whole_file("four", 3).error(), ProblemKind::too_large, "four");
  check_problem(InputFile::open("four")->read_text(5).error(), ProblemKind::damaged, "four");
  check_problem(read_npy("four").error(), ProblemKind::damaged, "four");
  check_problem(write_whole_file("four/below", {}), ProblemKind::unwritable, "four/below");
}

TEST_CASE("a problem keeps its kind and its path as it is passed up") {
  const Outcome first = failure(Status::runtime_error, "why").of_file("inner", ProblemKind::missing);
  const Outcome passed = first.in("context").of_file("outer").with_status(Status::invalid_param);
  check_problem(passed, ProblemKind::missing, "inner");
  CHECK(passed.reason() == "context: why");

  const Outcome success = Outcome().of_file("file").with_status(Status::invalid_param);
  CHECK(success.status() == Status::ok);
  CHECK(name(success.kind()) == "none");
}

}  // namespace
}  // namespace datadump::test
