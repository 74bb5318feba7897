#include <tuple>

#include "runtime/executor/acl_json.hpp"
#include "runtime/executor/selection.hpp"
#include "tests/fuzz/target.hpp"

namespace datadump::fuzz {
namespace {

const Target kAclJson("acl_json", {"dump-config"}, [](Bytes input) {
  const auto verdict = executor::check_acl_json(std::string(text_of(input)), {.path = "."});
  std::ignore = explain(verdict.config);
  std::ignore = executor::Selection(verdict.config, {.name = "demo_net"}).unmatched({});
});

}  // namespace
}  // namespace datadump::fuzz
