// The .tdump writer and the gate. What the commands make of the files is in test_replay.py.
#include <random>
#include <thread>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "runtime/format/tdump_window.hpp"
#include "runtime/kernel/replay/gate.hpp"
#include "runtime/kernel/replay/tdump_writer.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/files.hpp"

namespace datadump::test {
namespace {

using replay::Gate;
using tdump::ElementType;

constexpr std::byte kUntouched{0xEE};

std::string hex_of(Bytes bytes) {
  return fmt::format("{:02x}",
                     fmt::join(std::span(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()), ""));
}

Buffer counting_bytes(std::size_t size) {
  Buffer bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<std::byte>(i * 37 + 1);
  return bytes;
}

tdump::Head head_of(ElementType type, Shape shape, Shape offset, Shape raw_shape) {
  return {.origin = {.type = type},
          .window = {.shape = std::move(shape), .offset = std::move(offset), .raw_shape = std::move(raw_shape)}};
}

std::string written_payload(const tdump::Head& head, Bytes raw) {
  const auto path = replay::write_tdump("written", head, {}, raw);
  return path ? hex_of(Bytes(read_file(*path)).subspan(tdump::kSizeD)) : path.error().reason();
}

// What a gate makes of one dispatch: "run", "skip" or the reason.
std::string offer(Gate& gate, const tdump::TaskKey& task, std::vector<Buffer>& operands) {
  const auto verdict = gate.admit(task, std::vector<std::span<std::byte>>(operands.begin(), operands.end()));
  return !verdict ? verdict.error().reason() : *verdict == Gate::Verdict::run ? "run" : "skip";
}

TEST_CASE("the writer makes PyPTO's files, name and bytes") {
  const ScratchDirectory scratch;
  int compared = 0;
  for (const char* set : {"views", "dtypes"}) {
    for (const std::string& name : files_under(vectors() / "tdump" / set)) {
      INFO(name);
      const Buffer file = read_file(vectors() / "tdump" / set / name);
      const auto described = tdump::describe_file(file, file.size());
      REQUIRE(described);
      const tdump::Window& window = described->head.window;
      Buffer raw(*tdump::packed_size(window.raw_shape, described->bits), kUntouched);
      tdump::scatter(window, described->bits, Bytes(file).subspan(tdump::kSizeD), raw);

      const auto path = replay::write_tdump(set, described->head, tdump::FileName::parse(name)->role, raw);
      REQUIRE(path);
      CHECK(path->filename() == name);
      // PyPTO copies a byte for each 4-bit element, which is twice too much.
      const bool is_narrow = describe(described->head.origin.type)->bits == 4;
      CHECK(hex_of(read_file(*path)) == hex_of(Bytes(file).first(file.size() - (is_narrow ? 2 : 0))));
      ++compared;
    }
  }
  CHECK(compared == 30);
}

TEST_CASE("a view holds the elements that its offsets and strides name") {
  std::mt19937 random(3);
  for (int round = 0; round < 300; ++round) {
    tdump::Window window;
    for (std::size_t rank = random() % 5; rank > 0; --rank) {
      window.raw_shape.push_back(static_cast<std::int64_t>(1 + random() % 4));
      window.offset.push_back(static_cast<std::int64_t>(random() % window.raw_shape.back()));
      window.shape.push_back(static_cast<std::int64_t>(1 + random() % 3));  // often past the edge
    }
    const unsigned bits = std::array{4U, 8U, 32U}[random() % 3];
    INFO(fmt::format("{} at {} in {}, {} bits", window.shape, window.offset, window.raw_shape, bits));
    const auto element = [&](Bytes bytes, std::uint64_t index) {
      const std::string digits = hex_of(bytes.subspan(index * bits / 8, (bits + 7) / 8));
      return bits == 4 ? digits.substr(1 - index % 2, 1) : digits;
    };
    const Buffer raw = counting_bytes(*tdump::reach(window, bits));
    Buffer packed(*tdump::packed_size(window.shape, bits));
    tdump::gather(window, bits, raw, packed);
    Buffer restored(*tdump::packed_size(window.raw_shape, bits), kUntouched);
    tdump::scatter(window, bits, packed, restored);

    std::vector<std::string> wanted(*element_count(window.raw_shape), std::string(bits / 4, 'e'));
    for (std::uint64_t index = 0; index < *element_count(window.shape); ++index) {
      std::int64_t place = 0;
      std::int64_t stride = 1;
      bool inside = true;
      for (auto rest = static_cast<std::int64_t>(index), axis = std::ssize(window.shape); axis-- > 0;) {
        const std::int64_t along = window.offset[axis] + rest % window.shape[axis];
        inside &= along < window.raw_shape[axis];
        place += along * stride;
        stride *= window.raw_shape[axis];
        rest /= window.shape[axis];
      }
      REQUIRE(element(packed, index) == (inside ? wanted[place] = element(raw, place) : std::string(bits / 4, '0')));
    }
    for (std::size_t place = 0; place < wanted.size(); ++place) REQUIRE(element(restored, place) == wanted[place]);
  }
}

TEST_CASE("the writer takes scalars and large views, and refuses what it cannot read") {
  const ScratchDirectory scratch;
  const Buffer raw = counting_bytes(3 << 20);
  CHECK(written_payload(head_of(ElementType::int16, {}, {}, {}), raw) == "0126");
  CHECK(written_payload(head_of(ElementType::int4, {3}, {1}, {4}), raw) == "6002");
  CHECK(std::filesystem::file_size(*replay::write_tdump("large", head_of(ElementType::int8, {3 << 20}, {0}, {3 << 20}),
                                                        {}, raw)) == tdump::kSizeD + raw.size());
  CHECK(files_under("written").size() == 2);

  const auto refused = [&](const tdump::Head& head) {
    return written_payload(head, raw).find(' ') != std::string::npos;
  };
  CHECK(refused(head_of(ElementType::fp32, {1 << 15, 1 << 15}, {0, 0}, {1 << 15, 1 << 15})));  // 4 GiB
  CHECK(refused(head_of(ElementType::fp32, {1LL << 62}, {0}, {1})));
  CHECK(refused(head_of(ElementType::fp32, {1}, {-1}, {1})));
  CHECK(refused(head_of(ElementType::fp32, {1, 1}, {0}, {1, 1})));
  CHECK(refused(head_of(ElementType::fp32, Shape(7, 1), Shape(7, 0), Shape(7, 1))));
  CHECK(refused(head_of(ElementType{99}, {1}, {0}, {1})));
  CHECK(files_under("written").size() == 2);

  written_payload(head_of(ElementType::int16, {}, {}, {}), raw);  // the same name again
  CHECK(files_under("written").size() == 3);
}

TEST_CASE("the gate leaves what the vectors expect") {
  // Our words for the vectors' outcomes, where they are not the same.
  const std::map<std::string, std::string> wording{
      {"error: payload short", "payload is short"},
      {"error: header short", "header is short"},
      {"error: unknown dtype", "ElementType"},
      {"task not run, memory untouched", "skip"},
      {"reported; nothing is written outside the operand", "out of range"}};
  int cases = 0;
  for (const auto manifest = nlohmann::json::parse(read_text(vectors() / "tdump/manifest.json"));
       const auto& each : manifest["cases"]) {
    if (each["kind"] != "replay") continue;
    const std::string name = each["name"];
    INFO(name);
    ++cases;
    std::vector<Buffer> operands;
    for (const std::size_t size : each["operand_bytes"]) operands.emplace_back(size, kUntouched);
    const std::vector<Buffer> before = operands;
    const std::uint32_t id = each["dispatched"]["taskId"];
    const tdump::TaskKey dispatched{each["dispatched"]["seqNo"], id >> 16, id & 0xFFFF};

    auto gate = Gate::from_arguments(std::array{"Model.replayTask:" + each["replayTask"].get<std::string>(),
                                                "Model.replayPath:" + (vectors() / "tdump" / name).native()});
    const std::string verdict = gate ? offer(*gate, dispatched, operands) : gate.error().reason();
    INFO(verdict);
    if (each["expected"].contains("memory_hex")) {
      CHECK(verdict == "run");
      for (std::size_t i = 0; i < operands.size(); ++i)
        CHECK(hex_of(operands[i]) == each["expected"]["memory_hex"][i].get<std::string>());
    } else {
      const std::string outcome = each["expected"]["outcome"];
      CHECK(verdict.find(wording.contains(outcome) ? wording.at(outcome) : outcome.substr(7)) != std::string::npos);
      CHECK(operands == before);
    }
    if (gate) CHECK(offer(*gate, dispatched, operands) == "skip");
  }
  CHECK(cases == 13);
}

TEST_CASE("the gate checks every input before it restores one") {
  const auto verdict_for = [](std::vector<Buffer> operands) {
    Gate gate({0, 1, 2}, vectors() / "tdump/replay-ok");
    const std::vector<Buffer> before = operands;
    std::string verdict = offer(gate, {0, 1, 2}, operands);
    CHECK((operands == before) == (verdict != "run"));
    return verdict;
  };
  CHECK(verdict_for({Buffer(22), Buffer(5)}) == "run");
  CHECK(verdict_for({Buffer(22), Buffer(4)})
            .ends_with("input1.tdump: its view is out of range of the operand's 4 bytes"));
  CHECK(verdict_for({Buffer(22)}).starts_with("input 1 is out of range, because the task has 1"));
  CHECK(verdict_for({Buffer(22), Buffer(5), Buffer(5)}).starts_with("no file for input 2"));
}

TEST_CASE("the last arguments count, and one of many schedulers gets the task", "[threads]") {
  const auto gate_of = [](const std::vector<std::string>& arguments) { return Gate::from_arguments(arguments); };
  std::vector<Buffer> none;
  for (auto& off : std::array{gate_of({}), gate_of({"Model.replayPath:x", "Model.other:1"})}) {
    CHECK(offer(*off, {1, 2, 3}, none) + offer(*off, {1, 2, 3}, none) == "runrun");
  }
  CHECK(gate_of({"Model.replayTask:0-1-2"}).error().reason() == "Model.replayTask: needs Model.replayPath: too");

  auto gate = gate_of({"Model.replayTask:x", "Model.replayPath:absent", "Model.replayTask:7-8-9-more",
                       "Model.replayPath:" + (vectors() / "tdump/merge").native()});
  REQUIRE(gate);
  std::array<std::string, 4> verdicts;
  {
    std::vector<std::jthread> schedulers;
    schedulers.reserve(verdicts.size());
    for (std::string& verdict : verdicts) schedulers.emplace_back([&] { verdict = offer(*gate, {7, 8, 9}, none); });
  }
  std::ranges::sort(verdicts);
  CHECK(verdicts == std::array<std::string, 4>{"run", "skip", "skip", "skip"});
}

}  // namespace
}  // namespace datadump::test
