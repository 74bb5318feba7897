// Dump infos in protobuf form: every case of vectors/op-mapping, and the rules that those leave out.
#include <fstream>
#include <future>
#include <map>
#include <sstream>
#include <thread>

#include <nlohmann/json.hpp>

#include "tests/helpers/catch.hpp"
#include "tests/helpers/models.hpp"

namespace datadump::test {
namespace {

using capture::TaskKey;
using info::AddressType;
using nlohmann::json;
using Paths = std::vector<std::string>;

std::uint64_t hex_number(const std::string& text) { return std::stoull(text, nullptr, 16); }

// A device that shares no address with the process. Cells lie low, with zeros between them; above them each byte
// follows from its address.
class CellMemory final : public capture::Memory {
 public:
  static constexpr std::uint64_t kData = 0x10000;
  static constexpr std::uint64_t kMessage = 0x1000'0000;  // nothing is behind the message

  [[nodiscard]] bool includes_process() const override { return false; }
  [[nodiscard]] bool copy(std::uint64_t address, std::span<std::byte> into) const override {
    if (address + into.size() > kMessage + message.size()) return false;
    for (std::byte& byte : into) byte = at(address++);
    return true;
  }

  [[nodiscard]] std::byte at(std::uint64_t address) const {
    if (address >= kMessage) return message[address - kMessage];
    if (address >= kData) return static_cast<std::byte>(address % 251);
    const auto cell = cells.find(address / 8 * 8);
    return static_cast<std::byte>(cell == cells.end() ? 0 : cell->second >> (address % 8 * 8));
  }

  std::map<std::uint64_t, std::uint64_t> cells;
  Buffer message;
};

// Its clock moves on by one for each file.
struct MappingRig {
  Outcome send(Buffer blob, const capture::Delivery& delivery = {}) {
    memory->message = std::move(blob);
    return dumper.apply(CellMemory::kMessage, static_cast<std::uint32_t>(memory->message.size()), delivery);
  }
  Outcome apply(const mapping::OpMappingInfo& message, const capture::Delivery& delivery = {}) {
    return send(*encode(message), delivery);
  }
  Outcome once(Buffer blob, const capture::Delivery& delivery = {}) {
    memory->message = std::move(blob);
    return dumper.dump_once(CellMemory::kMessage, memory->message.size(), delivery, [&] { return overflowed; });
  }
  std::size_t entries(TaskKey key) { return dumper.registry().find(key).size(); }

  ScratchDirectory directory;
  LogRecorder log;
  std::shared_ptr<CellMemory> memory = std::make_shared<CellMemory>();
  std::uint64_t time = 100;
  bool overflowed = false;
  capture::Dumper dumper{{.memory = memory, .clock_us = [this] { return time++; }, .log = log.log()}};
};

struct ClassicFile {
  explicit ClassicFile(const std::string& path) {
    const Buffer bytes = read_file(path);
    const Bytes rest = Bytes(bytes).subspan(sizeof(std::uint64_t));
    const std::uint64_t head_size = ddgen::U64::load(bytes.data());
    head = *dump_data::DumpData::parse(rest.first(head_size));
    payload = text_of(rest.subspan(head_size));
  }

  dump_data::DumpData head;
  std::string payload;
};

Buffer mapping_vector(const std::string& name) { return read_file(vectors() / "op-mapping" / name); }
json mapping_cases() { return json::parse(read_text(vectors() / "op-mapping/manifest.json"))["cases"]; }

TaskKey key_in(const json& ids) {
  return {ids["stream"], ids["task"], ids.value("context", TaskKey::kNone), ids.value("thread", TaskKey::kNone)};
}

// Applies what comes before a case and then the case itself, with the cells of `trial`.
Outcome deliver(MappingRig& rig, const json& each, const json& trial = json::object()) {
  for (const json& cells : {each.value("memory", json::object()), trial.value("memory", json::object())}) {
    for (const auto& [address, value] : cells.items()) rig.memory->cells[hex_number(address)] = hex_number(value);
  }
  capture::Delivery delivery{.device_id = each.value("device_id", 0U)};
  if (each.contains("launch")) delivery.carrier = key_in(each["launch"]);
  for (const std::string earlier : each.value("after", json::array())) {
    REQUIRE(rig.send(mapping_vector(earlier), delivery));
  }
  const Buffer blob = mapping_vector(each["file"]);
  return each["entry"] == "load" ? rig.send(blob, delivery) : rig.once(blob, delivery);
}

// How many operators are under the keys that any vector uses.
std::size_t table_size(MappingRig& rig) {
  std::size_t count = 0;
  for (std::uint32_t stream = 0; stream < 10; ++stream) {
    for (std::uint32_t task = 0; task < 50; ++task) {
      count += rig.entries({stream, task});
      for (std::uint32_t slice = 0; slice < 8; ++slice) count += rig.entries({stream, task, slice / 2, slice % 2});
    }
  }
  return count;
}

void check_tensor_file(const std::string& path, const json& record, const CellMemory& memory) {
  const ClassicFile file(path);
  json found = {{"file", record["file"]}};
  const auto note = [&](const char* part, const auto& tensors) {
    for (const auto& each : tensors) {
      found[part].push_back({{"address", fmt::format("{:#x}", each.address)},
                             {"size", each.size},
                             {"shape", each.shape.value_or(dump_data::Shape()).dim}});
    }
  };
  note("input", file.head.input);
  note("output", file.head.output);
  for (const auto& each : file.head.buffer) found["buffer"].push_back({{"size", each.size}});
  for (const auto& each : file.head.space) found["space"].push_back({{"size", each.size}});

  json expected = record;
  std::string payload;
  for (const std::string part : {"input", "output", "buffer", "space"}) {
    if (!expected.contains(part)) continue;
    for (json& range : expected[part]) {
      const std::uint64_t start = hex_number(range["address"]);
      const std::uint64_t end = start + range["size"].get<std::uint64_t>();
      for (std::uint64_t at = start; at < end; ++at) payload += static_cast<char>(memory.at(at));
      if (!range.contains("shape")) range.erase("address");  // a head has none for these
    }
  }
  CHECK(found.dump() == expected.dump());
  CHECK((file.payload == payload));
  CHECK(file.head.version == "2.0");
}

void check_statistics_file(const std::string& path, const json& record) {
  std::istringstream lines(read_text(path));
  std::string row;
  std::getline(lines, row);
  for (const auto& [part, side] : {std::pair("input", "Input"), std::pair("output", "Output")}) {
    std::size_t index = 0;
    for (const json& each : record.value(part, json::array())) {
      std::getline(lines, row);
      INFO(row);
      const auto shape = each["shape"].get<Shape>();
      CHECK(row.starts_with(fmt::format("{},{},{},DT_", side, index++, each["size"].dump())));
      CHECK((shape.empty() || row.find(fmt::format(",{},", fmt::join(shape, "x"))) != std::string::npos));
    }
  }
  CHECK_FALSE(std::getline(lines, row));
}

// Task 1 of stream 2, with four bytes of output.
mapping::Task mapped_task(std::string name, std::uint32_t task_id = 1) {
  return {.task_id = task_id,
          .stream_id = 2,
          .op = mapping::Op{std::move(name), "Add"},
          .output = {{.address = CellMemory::kData, .size = 4, .addr_type = AddressType::raw}}};
}

mapping::OpMappingInfo mapping_of(std::vector<mapping::Task> tasks, std::optional<std::uint32_t> model_id = {}) {
  return {.dump_path = "dump/", .model_id = model_id, .flag = 1, .task = std::move(tasks)};
}

TEST_CASE("every op-mapping vector gets its verdict, and leaves the recorded number of entries") {
  const std::map<std::string, Status> statuses{{"accept", Status::ok},
                                               {"reject", Status::datadump_parse_failed},
                                               {"malformed", Status::datadump_parse_failed},
                                               {"unsupported", Status::not_supported}};
  const json cases = mapping_cases();
  CHECK(cases.size() == 17);
  for (const json& each : cases) {
    INFO(each["file"]);
    const Buffer blob = mapping_vector(each["file"]);
    const auto message = mapping::OpMappingInfo::parse(blob);
    CHECK(static_cast<bool>(message) == (each["verdict"] != "malformed"));
    if (message) CHECK((*encode(*message) == blob) == each["canonical"].get<bool>());

    MappingRig rig;
    CHECK(deliver(rig, each).status() == statuses.at(each["verdict"]));
    CHECK(table_size(rig) == each.value("entries", 0U));
  }
}

TEST_CASE("every trial of the op-mapping vectors writes the recorded files, in order") {
  std::size_t files = 0;
  for (const json& each : mapping_cases()) {
    for (const json& trial : each.value("trials", json::array())) {
      INFO(each["file"] << ": " << trial);
      MappingRig rig;
      REQUIRE(deliver(rig, each, trial));
      if (trial.contains("report")) {
        REQUIRE(rig.dumper.dump(key_in(trial["report"]), key_in(trial.value("name_ids", trial["report"]))));
      }
      CHECK(files_under(".").size() == trial["records"].size());
      std::uint64_t time = 100;
      for (const json& record : trial["records"]) {
        std::string path = record["file"];
        path.replace(path.find("<time>"), 6, std::to_string(time++));
        REQUIRE(std::filesystem::exists(path));
        path.ends_with(".csv") ? check_statistics_file(path, record) : check_tensor_file(path, record, *rig.memory);
        ++files;
      }
    }
  }
  CHECK(files == 23);
}

TEST_CASE("a head carries what the message says of a tensor, unknown numbers too") {
  MappingRig rig;
  mapping::Task task = mapped_task("a/b c");
  task.input = {{.data_type = 99, .address = 0, .size = 8, .addr_type = AddressType::raw}};
  task.output = {{.data_type = 7,
                  .format = 0x0500'0304,
                  .shape = dump_data::Shape{{-1, 2}},
                  .address = CellMemory::kData,
                  .original_name = "before",
                  .original_output_index = -1,
                  .original_output_data_type = 3,
                  .original_output_format = 1,
                  .size = 4,
                  .origin_shape = dump_data::Shape{{2}},
                  .addr_type = AddressType::raw,
                  .offset = UINT64_MAX,
                  .dim_range = {{1, 2}}}};
  task.attr = {{"key", "value"}};
  task.space = {{dump_data::SpaceType{5}, 0, 16}};
  REQUIRE(rig.apply(mapping_of({task})));
  REQUIRE(rig.dumper.dump({2, 1}));

  const ClassicFile file("dump/Add.a_b_c.1.2.100");
  CHECK(file.head.op_name == "a/b c");
  CHECK(file.head.attr == task.attr);
  CHECK(file.head.output.at(0) == dump_data::OpOutput{.data_type = 7,
                                                      .format = 4,
                                                      .shape = dump_data::Shape{{-1, 2}},
                                                      .original_op = dump_data::OriginalOp{"before", UINT32_MAX, 3, 1},
                                                      .size = 4,
                                                      .original_shape = dump_data::Shape{{2}},
                                                      .sub_format = 3,
                                                      .address = CellMemory::kData,
                                                      .dim_range = {{1, 2}},
                                                      .offset = UINT64_MAX});
  // A null address has no bytes in the file, so it must have no size in the head.
  CHECK(file.head.input.at(0) == dump_data::OpInput{.data_type = 99, .shape = dump_data::Shape()});
  CHECK(file.head.space.at(0) == dump_data::Workspace{.type = dump_data::SpaceType{5}});
  CHECK(file.payload.size() == 4);
}

TEST_CASE("protobuf loads add up, and an unload clears keys for every model that shares them") {
  MappingRig rig;
  REQUIRE(rig.apply(mapping_of({mapped_task("a"), mapped_task("b", 3)}, 7)));
  REQUIRE(rig.apply(mapping_of({mapped_task("a"), mapped_task("c", 0x10004)}, 7)));
  REQUIRE(rig.apply(mapping_of({mapped_task("d"), mapped_task("e", 5)})));
  REQUIRE(rig.dumper.dump({2, 1}));
  CHECK(files_under("dump") == Paths{"7/Add.a.1.2.100", "7/Add.a.1.2.101", "Add.d.1.2.102"});
  CHECK(rig.entries({2, 4}) == 1);

  REQUIRE(rig.apply({.task = {mapped_task("", 3)}}));
  CHECK(table_size(rig) == 5);
  REQUIRE(rig.apply({.model_id = 7}));
  CHECK(table_size(rig) == 1);
  CHECK(rig.entries({2, 5}) == 1);
}

TEST_CASE("an unknown key fails until a protobuf load has been accepted") {
  MappingRig rig;
  mapping::OpMappingInfo refused = mapping_of({mapped_task("a")});
  refused.dump_step = "1-";
  CHECK_FALSE(rig.apply(refused));
  CHECK(rig.apply({.model_id = 0}));
  CHECK(rig.dumper.dump({2, 9}).status() == Status::datadump_op_not_found);
  CHECK(rig.apply(mapping_of({})));
  CHECK(rig.dumper.dump({2, 9}));
}

TEST_CASE("a refused protobuf says why, and loads none of its tasks") {
  MappingRig rig;
  mapping::OpMappingInfo message = mapping_of({mapped_task("good"), mapped_task("odd", 3)});
  message.task[1].output[0].addr_type = AddressType{6};
  CHECK(rig.apply(message).reason() == "dump info refused: operator odd: address type 6 is unknown");
  CHECK(rig.apply(message, {capture::NanoBases()}).status() == Status::not_supported);
  message.dump_path.clear();
  CHECK(rig.apply(message).reason() == "dump info refused: it has tasks, but no dump_path");

  Buffer newer_tlv = *encode(unload_of());
  newer_tlv[0] = std::byte{1};
  CHECK(rig.send(newer_tlv).reason() ==
        "dump info refused: it seems to be a TLV of version 1, and only version 0 is known");
  CHECK(rig.send(Buffer()).status() == Status::invalid_param);
  rig.memory->message = {std::byte{0x0A}};
  CHECK(rig.dumper.apply(CellMemory::kMessage, UINT32_MAX).reason().ends_with("above the limit of 268435456"));
  CHECK(rig.dumper.apply(CellMemory::kMessage, 2).status() == Status::datadump_address_invalid);
  CHECK(table_size(rig) == 0);
}

TEST_CASE("a protobuf's NANO addresses count from the host's bases") {
  MappingRig rig;
  mapping::Task task = mapped_task("a");
  task.output[0] = {.size = 4, .addr_type = AddressType::nano_work};
  REQUIRE(rig.apply(mapping_of({task}), {capture::NanoBases{.work = CellMemory::kData}}));
  REQUIRE(rig.dumper.dump({2, 1}));
  CHECK(ClassicFile("dump/Add.a.1.2.100").payload.size() == 4);
}

TEST_CASE("a step filter comes before any tensor is looked at, and passes nothing without a counter") {
  MappingRig rig;
  mapping::OpMappingInfo message = mapping_of({mapped_task("a")});
  message.task[0].output[0] = {.address = 2 * CellMemory::kMessage, .addr_type = AddressType::notiling};
  message.dump_step = "| 5 - 3 ";
  REQUIRE(rig.apply(message));
  message.step_id_addr = 8;
  REQUIRE(rig.apply(message));
  CHECK(rig.dumper.dump({2, 1}));
  rig.memory->cells[8] = 4;
  CHECK(rig.dumper.dump({2, 1}).status() == Status::datadump_address_invalid);

  message = mapping_of({mapped_task("b", 3)});
  message.step_id_addr = 8;
  message.loop_cond_addr = 0;
  REQUIRE(rig.apply(message));
  CHECK(rig.dumper.dump({2, 3}).status() == Status::datadump_address_invalid);
  CHECK(files_under(".").empty());
}

TEST_CASE("an FFTS+ context that does not match its task is left out with a warning") {
  MappingRig rig;
  mapping::Task task = mapped_task("sliced");
  task.task_type = info::TaskType::fftsplus;
  REQUIRE(rig.apply(mapping_of({task})));
  CHECK(table_size(rig) == 0);
  task.context = {{.context_id = 1}, {.context_id = 2, .output = {{CellMemory::kData, 2}}}};
  REQUIRE(rig.apply(mapping_of({task})));
  CHECK(table_size(rig) == 1);
  CHECK(rig.entries({2, 1, 2, 0}) == 1);
  CHECK(
      rig.log.has("context 1 (thread 0) of sliced is not dumped: it has 0 inputs and 0 outputs, and its task 0 and 1"));
}

TEST_CASE("a protobuf's names stay inside dump_path, and a long one is listed in mapping.csv") {
  MappingRig rig;
  const std::string name(300, 'n');
  mapping::OpMappingInfo message = mapping_of({mapped_task(name)});
  message.model_name = "../..";
  REQUIRE(rig.apply(message));
  REQUIRE(rig.dumper.dump({2, 1}));
  const Paths files = files_under("dump/_____");
  REQUIRE(files.size() == 2);
  CHECK(read_text("dump/_____/mapping.csv") == fmt::format("{},Add.{}.1.2.100\n", files[0], name));
}

TEST_CASE("a row of mapping.csv that a full disk cut short does not swallow the next") {
  MappingRig rig;
  const std::string name(300, 'n');
  REQUIRE(rig.apply(mapping_of({mapped_task(name)})));
  std::filesystem::create_directory("dump");
  std::ofstream("dump/mapping.csv") << "123,Add.nn";
  REQUIRE(rig.dumper.dump({2, 1}));
  CHECK(read_text("dump/mapping.csv") == fmt::format("123,Add.nn\n{},Add.{}.1.2.100\n", files_under("dump")[0], name));
}

TEST_CASE("a one-shot without a switch word has one task, whose addresses are direct") {
  MappingRig rig;
  mapping::Task task = mapped_task("a", mapping::kCarrierId);
  task.output[0].addr_type = AddressType::notiling;
  task.task_type = info::TaskType::fftsplus;
  CHECK(rig.once(*encode(mapping_of({task, task}))).status() == Status::datadump_parse_failed);
  REQUIRE(rig.once(*encode(mapping_of({task})), {.carrier = {8, 9}}));
  CHECK(ClassicFile("dump/Add.a.9.2.100").payload.size() == 4);
  CHECK(table_size(rig) == 0);
}

TEST_CASE("a switch word can make a dump wait for an overflow") {
  MappingRig rig;
  mapping::OpMappingInfo message = mapping_of({mapped_task("a"), mapped_task("b", 3)});
  message.dump_switch_addr = 8;
  message.dump_data = mapping::Content::stats;
  rig.memory->cells[8] = 0b100;
  REQUIRE(rig.once(*encode(message)));
  CHECK(files_under("dump").empty());
  rig.overflowed = true;
  REQUIRE(rig.once(*encode(message)));
  rig.memory->cells[8] = 0b101;
  REQUIRE(rig.once(*encode(message)));
  CHECK(files_under("dump") == Paths{"Add.a.1.2.100.csv", "Add.a.1.2.102", "Add.b.3.2.101.csv", "Add.b.3.2.103"});
}

TEST_CASE("an unload by key waits for a dump of that key") {
  using namespace std::chrono_literals;
  MappingRig rig;
  REQUIRE(rig.apply(mapping_of({mapped_task("a"), mapped_task("b", 3)})));
  std::future<Outcome> unloading;
  {
    const auto reading = rig.dumper.registry().find({2, 1});
    REQUIRE(rig.apply({.task = {mapped_task("", 3)}}));
    unloading = std::async(std::launch::async, [&] { return rig.apply({.task = {mapped_task("")}}); });
    while (rig.entries({2, 1}) > 0) std::this_thread::yield();
    CHECK(unloading.wait_for(50ms) == std::future_status::timeout);
    CHECK(reading.op(0).name == "a");
  }
  CHECK(unloading.get());
}

}  // namespace
}  // namespace datadump::test
