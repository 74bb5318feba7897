// Results stay valid after the runs that they were made from have gone. The sanitizers make these tests strict.
#include <cmath>
#include <fstream>

#include "runtime/analysis/blame/compare.hpp"
#include "runtime/analysis/blame/scan.hpp"
#include "runtime/commands/summaries.hpp"
#include "runtime/tensor/npy.hpp"
#include "tests/helpers/catch.hpp"

namespace datadump::analysis {
namespace {

store::Run run_of(const std::string& directory, float value) {
  const std::filesystem::path file = directory + "/a_name_too_long_for_a_small_string.npy";
  REQUIRE(write_npy(file, DataType::float32, Shape{1}, std::as_bytes(std::span(&value, 1))));
  return std::move(*store::open_run(directory));
}

}  // namespace

TEST_CASE("a comparison outlives its runs and its graph") {
  const Comparison comparison = [] {
    const auto graph = Graph::parse(R"({"graph": [{"op": [
        {"name": "a_name_too_long_for_a_small_string", "type": "Mul", "output_desc": [{}]}]}]})");
    return compare(run_of("run", 2), run_of("golden", 1), {.graph = &*graph});
  }();
  REQUIRE(comparison.culprit);
  const Row& row = comparison.rows[*comparison.culprit];
  CHECK(row.op_type() == "Mul");
  CHECK(row.pair.golden.dump->op_name == "a_name_too_long_for_a_small_string");
  CHECK(row.pair.actual.dump->place->directory.empty());
}

TEST_CASE("compare gives a bare file its partner's type, in a copy that the result keeps") {
  const Comparison comparison = [] {
    const float value = 2;
    std::filesystem::create_directory("run");
    std::ofstream("run/a_name_too_long_for_a_small_string.bin")
        .write(reinterpret_cast<const char*>(&value), sizeof value);
    return compare(*store::open_run("run"), run_of("golden", 1));
  }();
  REQUIRE(comparison.culprit);
  const Row& row = comparison.rows[*comparison.culprit];
  CHECK(row.pair.actual.tensor->data_type == DataType::float32);
  CHECK(row.error() == 1);
}

TEST_CASE("a scan and a summary outlive a run that is replaced") {
  store::Run run = run_of("run", NAN);
  const auto scanned = scan(run);
  const auto summary = summarize(run);
  run = run_of("other", 1);
  CHECK(scanned->faults.at(0).dump->file->starts_with("run/"));
  CHECK(summary->tensors.at(0).tensor->storage.file->starts_with("run/"));
}

}  // namespace datadump::analysis
