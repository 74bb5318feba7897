#include "runtime/capture/settings.hpp"

#include <cstdlib>

#include "tests/helpers/catch.hpp"
#include "tests/helpers/models.hpp"

namespace datadump::test {
namespace {

TEST_CASE("a size may be spelled as people spell it") {
  for (const char* text : {"256M", "256m", "256MiB", "256mb", "256MB", " 256 MB ", "0.25G", ".25g", "262144k",
                           "268435456", "268435456B"}) {
    INFO(text);
    CHECK(capture::parse_size(text) == std::uint64_t{256} << 20);
  }
  for (const char* text : {"", "M", "B", ".M", "-1", "1e6", "256MM", "256 Mi B", "1,5G", "1.000", "1.2.3G", "5iB",
                           "0x10", "9000P", "1.-5G"}) {
    INFO(text);
    CHECK_FALSE(capture::parse_size(text));
  }
}

TEST_CASE("a setting that cannot be parsed refuses each dump info, by its name") {
  const char* variable =
      GENERATE("DATADUMP_STORE", "DATADUMP_BUFFER", "DATADUMP_MAX_SIZE", "DATADUMP_MIN_FREE", "DATADUMP_ON_NONFINITE");
  ::setenv(variable, "lots", 1);
  DumperRig rig;
  ::unsetenv(variable);
  const Outcome outcome = rig.apply(*encode(load_of({op({})})));
  CHECK(outcome.status() == Status::invalid_param);
  CHECK_THAT(outcome.reason(), has_text(std::string(variable) + ": 'lots' is n"));
}

TEST_CASE("a buffer that the machine cannot hold is refused") {
  CHECK_THAT(capture::Settings().set("buffer", "500T").reason(), has_text("more than this machine's memory"));
}

}  // namespace
}  // namespace datadump::test
