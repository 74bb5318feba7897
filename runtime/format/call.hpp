// What an eager framework knows about one run of an operator, beyond its tensors. A classic head holds it as
// attributes, and a statistics file as lines above its header. docs/dump-files.md has the spelling.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schema/dump_data.hpp"

namespace datadump {

using dump_data::CallKind;
using dump_data::Reading;

// The operator that last wrote the memory of an input.
struct Producer {
  std::uint32_t input = 0;
  std::uint32_t task = 0;
  std::uint32_t output = 0;
  Reading reading = Reading::whole;
  std::optional<std::uint64_t> step{};  // if it is an earlier one

  bool operator==(const Producer&) const = default;
};

// Of a parameter, a buffer or an optimiser's state. A part of one ends in its offset, as in "experts.weight[4096:]".
struct TensorName {
  bool is_output = false;
  std::uint32_t index = 0;
  std::string name{};

  bool operator==(const TensorName&) const = default;
};

// A tensor that a module has returned. The producer's `input` is its place among the others.
struct Returned {
  std::string module{};
  Producer producer{};

  bool operator==(const Returned&) const = default;
};

// Names and values.
using Attributes = std::vector<std::pair<std::string, std::string>>;

struct Call {
  CallKind kind = CallKind::compute;
  std::string source{};               // the user's line, as "file:line: code"; in a backward pass, the forward one
  std::vector<Producer> producers{};  // in the order of the inputs; one that has none is a weight or comes from outside
  // A capture need not have the rest.
  std::string function{};
  Attributes arguments{};  // each value is JSON
  std::vector<TensorName> names{};
  std::vector<Returned> returned{};  // since the call before this one
  bool is_lowered = false;           // the device may round float32 operands about as float16 does
  bool follows_unseen = false;       // kernels that no dump has ran since the call before
  std::string tokens{};              // that the model was called with since then

  // Null if it has none.
  [[nodiscard]] const Producer* producer_of(std::uint32_t input) const;
  [[nodiscard]] bool reads_whole(std::uint32_t input) const;

  [[nodiscard]] Attributes attributes() const;
  // Nothing unless the attributes describe a call. A producer that cannot be read is left out.
  static std::optional<Call> from(const Attributes& attributes);

  bool operator==(const Call&) const = default;
};

// The lines above the header of a statistics file. They keep the operator's name too, which the file's name flattens.
std::string statistics_title(std::string_view op_name, const Call& call);
// Lines of any other form are skipped.
Attributes parse_statistics_title(std::string_view lines);

// Null if there is none.
const std::string* find_attribute(const Attributes& attributes, std::string_view name);

}  // namespace datadump
