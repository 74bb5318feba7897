// A subscriber with a stopped clock and a log of its own, in a scratch directory.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "runtime/executor/acl_json.hpp"
#include "runtime/executor/subscriber.hpp"
#include "runtime/support/text.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/files.hpp"

namespace datadump::test {

using Floats = std::vector<float>;
using Texts = std::vector<std::string>;

inline constexpr std::uint64_t kNowUs = 1'767'268'800'123'456;
inline const std::string kTimeDirectory(split(run_directory(".", kNowUs, 0), '/')[1]);  // it depends on the time zone
inline const executor::Circumstances kNoVariables{[](const char*) { return std::string(); }};

inline executor::Tensor tensor_of(const Floats& values) {
  return {.data_type = DataType::float32, .shape = {std::ssize(values)}, .address = address_of(values.data())};
}
inline executor::Region region_of(std::string_view text) { return {address_of(text.data()), text.size()}; }

struct ClassicDump {
  explicit ClassicDump(const std::string& path) {
    const std::string text = read_text(path);
    std::uint64_t at = 0;
    REQUIRE(text.size() >= sizeof(at));
    std::memcpy(&at, text.data(), sizeof(at));
    const auto parsed = dump_data::DumpData::parse(bytes_of(text).subspan(sizeof(at), at));
    REQUIRE(parsed);
    head = *parsed;
    at += sizeof(at);
    const auto take = [&](const auto& list) {
      for (const auto& each : list) at += payloads.emplace_back(text.substr(at, each.size)).size();
    };
    take(head.input);
    take(head.output);
    take(head.buffer);
    take(head.space);
    REQUIRE(at == text.size());
  }

  [[nodiscard]] Floats floats(std::size_t index) const {
    Floats values(payloads.at(index).size() / sizeof(float));
    std::ranges::copy(bytes_of(payloads[index]), std::as_writable_bytes(std::span(values)).begin());
    return values;
  }

  dump_data::DumpData head;
  Texts payloads;
};

struct Rig {
  // `members` are those of acl.json's `dump`, but for dump_path, which is "out".
  explicit Rig(const std::string& members, executor::Model model = {.name = "net"},
               std::shared_ptr<const capture::Memory> memory = std::make_shared<capture::ProcessMemory>(),
               std::size_t history_bytes = executor::Subscriber::kDefaultHistoryBytes)
      : subscriber(std::move(model),
                   {.memory = std::move(memory),
                    .clock_us = [this] { return now_us; },
                    .log = [this](Severity, std::string_view line) { log.emplace_back(line); }},
                   history_bytes) {
    std::filesystem::create_directory("out");
    configure(members);
  }

  void configure(const std::string& members) {
    const auto verdict = executor::check_acl_json(R"({"dump": {"dump_path": "out", )" + members + "}}", kNoVariables);
    if (verdict.refusal) FAIL(verdict.refusal->message());
    subscriber.configure(verdict.config);
  }

  executor::OperatorId declare(executor::Operator op) { return subscriber.declare(std::move(op)); }

  void launch(executor::OperatorId op, const executor::Launch& what) {
    subscriber.begin_op(op, what);
    subscriber.end_op(op, what);
  }

  void step(std::initializer_list<std::pair<executor::OperatorId, executor::Launch>> launches) {
    subscriber.begin_step();
    for (const auto& [op, what] : launches) launch(op, what);
    subscriber.end_step();
  }

  // Their paths from the device's directory on, without the time in the name.
  [[nodiscard]] static Texts files() {
    Texts paths = files_under("out");
    for (std::string& path : paths) {
      path.erase(0, path.find('/', path.find('/') + 1) + 1);
      path.erase(path.find(".17672688"), 1 + std::to_string(kNowUs).size());
    }
    return paths;
  }

  [[nodiscard]] static std::vector<ClassicDump> dumps() {
    std::vector<ClassicDump> all;
    for (const std::string& path : files_under("out")) all.emplace_back("out/" + path);
    return all;
  }

  const ScratchDirectory scratch;
  std::uint64_t now_us = kNowUs;
  Texts log;
  executor::Subscriber subscriber;

  const Floats some_values{1, 2};
  const executor::Tensor some_tensor = tensor_of(some_values);
  const executor::Launch both_sides{{&some_tensor, 1}, {&some_tensor, 1}};
};

}  // namespace datadump::test
