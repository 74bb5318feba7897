// The one model of an operator that every front end produces and the capture path consumes.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/format/statistics_csv.hpp"
#include "runtime/support/bytes.hpp"
#include "runtime/support/outcome.hpp"
#include "runtime/tensor/elements.hpp"
#include "schema/dump_info.hpp"

namespace datadump::capture {

// Names the task whose completion triggers a dump.
struct TaskKey {
  static constexpr std::uint32_t kNone = 0xFFFF;

  std::uint32_t stream = 0;
  std::uint32_t task = 0;
  std::uint32_t context = kNone;  // these two tell the slices of an FFTS+ task apart
  std::uint32_t thread = kNone;

  bool operator==(const TaskKey&) const = default;
};

// Where the three kinds of NANO address count from. Only the host knows.
struct NanoBases {
  std::uint64_t io = 0;
  std::uint64_t weight = 0;
  std::uint64_t work = 0;
};

struct Tensor {
  Side side = Side::input;
  std::size_t index = 0;  // among those of its side
  DataType data_type = DataType::undefined;
  Format format = Format::nd;
  info::AddressType address_type = info::AddressType::raw;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  Shape shape;
  Shape original_shape;

  // Such as "input 2", for messages.
  [[nodiscard]] std::string label() const { return fmt::format("{} {}", name(side), index); }
};

// Files go to `directory`, or to `directory`/<step> if there is a step counter.
struct Destination {
  std::string_view directory;
  std::optional<std::uint64_t> step_address;  // of a u64 that is read at each dump
};

enum class Content { tensors, statistics };

// One dump to make. Its views borrow from the front end that made it.
struct Op {
  std::string_view name;
  std::string_view type;
  std::vector<Tensor> tensors;  // only those to dump, inputs first
  std::optional<NanoBases> nano_bases;
  Content content = Content::tensors;
  Destination destination;

  // The head of the tensor file, given `tensors` with their addresses resolved.
  std::function<Result<Buffer>(std::span<const Tensor>)> encode_head;
};

}  // namespace datadump::capture
