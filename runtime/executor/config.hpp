// What to dump, as plain values. acl_json.hpp makes them from a user's file; a program may also fill them in.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/capture/op.hpp"
#include "schema/dump_config.hpp"

namespace datadump::executor {

// The operators that are launched from `begin` to `end`, both included.
struct Range {
  std::string begin;
  std::string end;
};

// A tensor of an operator, which users spell "input0" or "output2".
struct Position {
  Side side = Side::input;
  std::size_t index = 0;

  static std::optional<Position> parse(std::string_view text);
  bool operator==(const Position&) const = default;
};

// Tensors to leave out of the operators that have a certain name or type.
struct Exclusion {
  std::string name;
  std::vector<Position> positions{};
};

// What to select in one model, or without `model_name` in every model.
struct Entry {
  std::optional<std::string> model_name{};
  std::optional<std::vector<std::string>> layers{};  // absent for all, unless there are ranges
  std::vector<Range> ranges{};
  std::vector<Exclusion> type_blacklist{};
  std::vector<Exclusion> name_blacklist{};
  std::vector<std::string> watched{};  // in watcher mode; `layers` then says after which operators to look
};

struct ExceptionScene {
  Kind kind = Kind::exception_norm;
  std::string path = "./";
};

struct Config {
  Kind kind = Kind::none;
  std::string path{};
  info::DumpMode mode = info::DumpMode::output;
  capture::Content content = capture::Content::tensors;
  StatisticSet statistics = StatisticSet::standard();
  capture::StepFilter steps{};
  bool graph_operators = true;
  bool single_operators = false;
  std::vector<Entry> entries{};  // no two have the same model_name

  // Beside any kind: the environment can switch it on.
  std::optional<ExceptionScene> exception{};
  // The kinds of in-kernel output that are to be saved.
  std::vector<std::string> kernel_data{};

  // The entry for that name, or the one for every model; else null.
  [[nodiscard]] const Entry* entry_for(const std::optional<std::string_view>& model_name) const;
  // Watcher mode without anything to watch is an ordinary dump.
  [[nodiscard]] bool watches() const;
};

constexpr bool is_exception(Kind kind) {
  return kind == Kind::exception_brief || kind == Kind::exception_norm || kind == Kind::exception_detail;
}

// The words of acl.json.
std::string_view scene_word(Kind kind);
std::string_view statistic_word(Statistic statistic);

// What `config` captures and where it goes, in plain words. One line each.
std::vector<std::string> explain(const Config& config);

}  // namespace datadump::executor
