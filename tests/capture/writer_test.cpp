// Every case of vectors/writer, read in place and through a host's own memory interface.
#include <cstring>
#include <map>
#include <sstream>

#include <nlohmann/json.hpp>

#include "tests/helpers/catch.hpp"
#include "tests/helpers/models.hpp"
#include "tests/helpers/test_host.hpp"

namespace datadump::test {
namespace {

using nlohmann::json;
using Table = std::vector<std::vector<std::string>>;

enum Column { kDataType = 3, kFormat = 4, kMax = 6, kMin = 7, kAvg = 8 };

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream in(text + separator);
  for (std::string part; std::getline(in, part, separator);) parts.push_back(part);
  return parts;
}

Table table_of(const std::string& csv) {
  Table table;
  for (const std::string& line : split(csv, '\n')) table.push_back(split(line, ','));
  return table;
}

struct Expected {
  Status status = Status::ok;
  std::vector<std::string> directories;
  std::string path;
  Buffer content;  // of a tensor file
  Table table;     // of a statistics file; the header is row 0
};

void relocate(Buffer& bytes, const json& fields, std::uint64_t shift) {
  for (const std::size_t at : fields) ddgen::U64::store(&bytes[at], ddgen::U64::load(&bytes[at]) + shift);
}

Expected recorded(const std::filesystem::path& folder, const json& result, std::uint64_t shift) {
  Expected expected{result["status"], result["directories"], "", {}, {}};
  if (result["path"].is_null()) return expected;
  expected.path = from_latin1(result["path"]);
  if (result["file"] == "expected.bin") {
    expected.content = read_file(folder / "expected.bin");
    relocate(expected.content, result["address_fields"], shift);
    return expected;
  }
  expected.table = table_of(read_text(folder / "expected.csv"));
  // The reference keeps a running mean, which loses terms and overflows. Ours is the exact one.
  for (const std::size_t row : result["rows_where_exact_mean_differs"])
    expected.table[row + 1][kAvg] = result["exact_means"][row];
  return expected;
}

// Types from 25 on have no name in the reference, and none has statistics. Each tensor is the bytes
// 1 0 0 0 0 0 0 0, twice.
void name_newer_types(Table& table) {
  const std::vector<std::string> rows{"DT_DUAL",
                                      "DT_VARIANT",
                                      "DT_BF16,9.18355e-41,0,2.29589e-41,8,0,0,0",
                                      "DT_UNDEFINED",
                                      "DT_INT4,1,0,0.0625,32,0,0,0",
                                      "DT_UINT1,1,0,0.015625,128,0,0,0",
                                      "DT_INT2",
                                      "DT_UINT2",
                                      "DT_COMPLEX32",
                                      "DT_HIFLOAT8,2.38419e-07,0,2.98023e-08,16,0,0,0",
                                      "DT_FLOAT8_E5M2,1.52588e-05,0,1.90735e-06,16,0,0,0",
                                      "DT_FLOAT8_E4M3FN,0.00195312,0,0.000244141,16,0,0,0",
                                      "DT_FLOAT8_E8M0,1.17549e-38,5.87747e-39,6.61216e-39,16,0,0,0",
                                      "DT_FLOAT6_E3M2",
                                      "DT_FLOAT6_E2M3",
                                      "DT_FLOAT4_E2M1,0.5,0,0.03125,32,0,0,0",
                                      "DT_FLOAT4_E1M2,0.25,0,0.015625,32,0,0,0",
                                      "DT_HIFLOAT4",
                                      "DT_HIFLOAT4_SCALE"};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::vector<std::string> cells = split(rows[i], ',');
    std::vector<std::string>& row = table[27 + i];
    row[kDataType] = cells[0];
    std::copy(cells.begin() + 1, cells.end(), row.begin() + kMax);
  }
}

// Formats from 41 on have no name in the reference; nor have the two packed ones, after 52.
void name_newer_formats(Table& table) {
  const auto names = split(
      "ALL NULL ND_RNN_BIAS FRACTAL_ZN_RNN NYUV NYUV_A NCL FRACTAL_Z_WINO C1HWC0 FRACTAL_NZ_C0_16 "
      "FRACTAL_NZ_C0_32 FRACTAL_NZ_C0_2 FRACTAL_Z NC1HWC0",
      ' ');
  for (std::size_t i = 0; i < names.size(); ++i) table[43 + i][kFormat] = names[i];
}

// Where we differ from the reference on purpose.
void apply_our_decisions(const std::string& name, Expected& expected, Bytes memory) {
  const std::string usual = "Add.layer1_op.31.17.1790000000123456";
  if (name == "stats-all-dtype-names") name_newer_types(expected.table);
  if (name == "stats-all-format-names") name_newer_formats(expected.table);
  if (name == "stats-subnormal-zero") {  // between zeros the reference takes the first; we rank -0 below 0
    expected.table[6][kMin] = expected.table[10][kMin] = "-0";
    expected.table[7][kMax] = expected.table[9][kMax] = "0";
  }
  // A blank line tells a file without rows from one that was cut after its header.
  if (name == "stats-output-none") expected.table = table_of(statistics_header() + '\n');
  // Control bytes become underscores.
  if (name == "name-nul") expected.path = "dump/Add.ab_cd.31.17.1790000000123456.csv";
  if (name == "name-odd-bytes") std::ranges::replace(expected.path, '\t', '_');
  if (name == "model-name-escapes") {  // nothing is written outside dump_path
    expected.directories = {"dump", "dump/7", "dump/7/.._.._escaped", "dump/7/.._.._escaped/1"};
    expected.path = expected.directories.back() + "/" + usual + ".csv";
  }
  if (name == "error-null-unselected") {  // the side that is not dumped is not looked at
    expected = {Status::ok,
                {"dump"},
                "dump/" + usual + ".csv",
                {},
                table_of(statistics_header() + "Output,0,3,DT_UINT8,ND,3,4,1,2.33333,3,0,0,0\n")};
  }
  if (name == "error-address-wrap") expected.directories = {"dump"};  // for the mark of the lost dump
  if (name == "error-zero-size") {                                    // an empty tensor is dumped like any other
    expected = {Status::ok, {"dump"}, "dump/" + usual, {memory.begin() + 16, memory.end()}, {}};
  }
}

// Holds memory.bin at the address for which the vectors were recorded.
class RecordedMemory final : public capture::Memory {
 public:
  RecordedMemory(std::uint64_t base, Bytes content) : base_(base), content_(content) {}
  [[nodiscard]] bool includes_process() const override { return false; }
  [[nodiscard]] bool copy(std::uint64_t address, std::span<std::byte> into) const override {
    if (address < base_ || address - base_ + into.size() > content_.size()) return false;
    std::memcpy(into.data(), &content_[address - base_], into.size());
    return true;
  }

 private:
  std::uint64_t base_;
  Bytes content_;
};

// The plugin has the real clock, so its file is given the time that was recorded.
Status dump_through(TestHost& host, Bytes blob, const json& op) {
  REQUIRE(host.load(blob) == Status::ok);
  const Status status = host.dump(op["task_id"], op["stream_id"]);
  for (const std::string& path : files_under(".")) {
    const std::size_t end = path.size() - (path.ends_with(".csv") ? 4 : 0);
    std::filesystem::rename(path, std::string(path).replace(end - 16, 16, "1790000000123456"));
  }
  return status;
}

void run_case(const std::string& name, bool in_place, TestHost* host = nullptr) {
  const std::filesystem::path folder = vectors() / "writer" / name;
  const json description = json::parse(read_text(folder / "case.json"));
  const std::uint64_t base = std::stoull(description["base_address"].get<std::string>(), nullptr, 16);
  Buffer memory = read_file(folder / "memory.bin");
  const std::size_t memory_size = memory.size();
  Buffer blob = read_file(folder / "dump-info.bin");
  memory.resize(memory_size + blob.size());  // the blob is read through the same interface

  const std::uint64_t shift = in_place ? address_of(memory.data()) - base : 0;
  relocate(blob, description["dump_info_address_fields"], shift);
  std::ranges::copy(blob, &memory[memory_size]);
  Expected expected = recorded(folder, description["expected"], shift);
  apply_our_decisions(name, expected, Bytes(memory).first(memory_size));

  DumperRig rig(in_place ? capture::Environment{}
                         : capture::Environment{.memory = std::make_shared<RecordedMemory>(base, memory)});
  if (host != nullptr) {
    CHECK(dump_through(*host, blob, description["op"]) == expected.status);
  } else {
    REQUIRE(rig.dumper.apply(base + shift + memory_size, static_cast<std::uint32_t>(blob.size())));
    CHECK(rig.dumper.dump({description["op"]["stream_id"], description["op"]["task_id"]}).status() == expected.status);
  }
  CHECK(directories_under(".") == expected.directories);
  CHECK(marks_under(".").size() == (expected.status == Status::ok ? 0 : 1));
  REQUIRE(files_under(".") == (expected.path.empty() ? std::vector<std::string>() : std::vector{expected.path}));
  if (!expected.table.empty()) CHECK(table_of(read_text(expected.path)) == expected.table);
  if (name == "error-zero-size") {  // no file was recorded, so only the payload is known
    CHECK(payload_of(expected.path) == text_of(expected.content));
  } else if (!expected.content.empty()) {
    CHECK(read_file(expected.path) == expected.content);
  }
}

TEST_CASE("every writer vector gives the recorded status, path and bytes, or what we decided instead") {
  const json cases = json::parse(read_text(vectors() / "writer/manifest.json"))["cases"];
  CHECK(cases.size() == 29);
  for (const json& each : cases) {
    for (const bool in_place : {true, false}) {
      INFO(each["name"] << (in_place ? " in place" : " copied"));
      run_case(each["name"], in_place);
    }
  }
}

TEST_CASE("every writer vector gives the same through the plugin", "[.fresh]") {
  TestHost host;
  REQUIRE(host.connect() == Status::ok);
  const json cases = json::parse(read_text(vectors() / "writer/manifest.json"))["cases"];
  for (const json& each : cases) {
    INFO(each["name"]);
    run_case(each["name"], true, &host);
  }
}

}  // namespace
}  // namespace datadump::test
