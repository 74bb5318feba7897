// Operators that are judged as they run, and the calls that tie them together.
#include "runtime/commands/live_check.hpp"

#include <cmath>

#include "tests/helpers/catch.hpp"

namespace datadump::analysis {
namespace {

Array waves(float gain) {
  std::vector<float> values(1024);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = gain * std::sin(static_cast<float>(i));
  const Bytes bytes = std::as_bytes(std::span(values));
  return {DataType::float32, {32, 32}, Buffer(bytes.begin(), bytes.end())};
}

// It reads what the task before it wrote, and should give waves(1).
bool run_operator(LiveCheck& check, std::uint32_t task, const Array& input, const Array& output) {
  Call call{.source = "model.py:1: y = f(x)"};
  if (task > 0) call.producers.push_back({.task = task - 1});
  check.begin(fmt::format("op.{}", task), "op", task, call);
  check.add_input(0, input.data_type, input.shape, input.data);
  check.add_output(0, output);
  check.measure({{0, waves(1)}});
  return check.end();
}

}  // namespace

TEST_CASE("a live check keeps the culprit's pattern after its values and the check have gone") {
  const Comparison result = [] {
    LiveCheck check({}, {});
    CHECK_FALSE(run_operator(check, 0, waves(1), waves(1)));
    CHECK(run_operator(check, 1, waves(1), waves(1.5F)));
    CHECK_FALSE(run_operator(check, 2, waves(1.5F), waves(3)));  // worse, but the earlier one is clear
    return *check.finish();
  }();
  REQUIRE(result.culprit);
  const store::Dump& culprit = *result.rows[*result.culprit].pair.actual.dump;
  CHECK(culprit.op_name == "op.1");
  CHECK(*culprit.source == "model.py:1: y = f(x)");
  REQUIRE(result.diagnosis->pattern);
  CHECK(result.diagnosis->pattern->kind == Pattern::gain);
}

TEST_CASE("a live check finds an input whose elements have only changed places") {
  LiveCheck check({}, {});
  Array swapped = waves(1);
  std::swap_ranges(swapped.data.begin(), swapped.data.begin() + 4, swapped.data.begin() + 4);
  run_operator(check, 0, waves(1), waves(1));
  run_operator(check, 1, swapped, waves(1));
  const Comparison result = *check.finish();
  REQUIRE(result.diagnosis);
  CHECK(result.diagnosis->cause == Cause::overwritten);
}

TEST_CASE("a call comes back from the title of a statistics file") {
  const Call call{
      CallKind::random, "=f.py:3: g(\"a, b\"; 'c')", {{0, 7, 1, Reading::view}, {2, 9, 0, Reading::overlap}}};
  const Attributes attributes = parse_statistics_title("A title\n" + statistics_title("-h.0.mm.0", call));
  CHECK(Call::from(attributes) == call);
  CHECK(*find_attribute(attributes, dump_data::kNameAttribute) == "-h.0.mm.0");
}

TEST_CASE("a producer that cannot be read, or is out of order, is left out of a call") {
  const std::string producers = "input.1=2.0:whole input.0=1.0:whole input.2=x.0:view input.3=4 input.4=4.0:half";
  const auto call = Call::from(
      {{std::string(dump_data::kCallAttribute), "newer"}, {std::string(dump_data::kProducersAttribute), producers}});
  CHECK(call == Call{.producers = {{1, 2, 0, Reading::whole}}});
  CHECK_FALSE(Call::from({{"other", "compute"}}));
}

}  // namespace datadump::analysis
