// The one model of an operator that every front end produces and the capture path consumes.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/capture/memory.hpp"
#include "runtime/capture/steps.hpp"
#include "runtime/format/call.hpp"
#include "runtime/format/file_name.hpp"
#include "runtime/format/statistics_csv.hpp"
#include "runtime/support/bytes.hpp"
#include "runtime/support/hash.hpp"
#include "runtime/support/outcome.hpp"
#include "runtime/tensor/elements.hpp"
#include "schema/dump_data.hpp"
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

// Bytes without a type, at a direct address. A null address counts as size 0.
struct Region {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  Location location = Location::device;
  std::int32_t type = 0;  // the number of a BufferType or a SpaceType, for a classic head
};

// Statistics that were taken where a tensor lives, so that its bytes need not be fetched.
struct TakenStatistics {
  Statistics statistics;
  std::optional<double> l2_norm{};
};

// What is known of a tensor that comes again and again, so that it is read once. Tensors must then go into a pack.
struct Weight {
  TakenStatistics taken;
  Hash hash;                 // of its bytes as they lie
  bool is_left_out = false;  // the dump is to have only these two
  bool is_stored = false;    // the first dump sets it, and no later one reads the bytes
};

struct Tensor {
  Side side = Side::input;
  std::size_t index = 0;  // among those of its side
  DataType data_type = DataType::undefined;
  Format format = Format::nd;
  info::AddressType address_type = info::AddressType::raw;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  Shape shape{};
  Shape original_shape{};
  Location location = Location::device;
  const std::byte* copy = nullptr;  // if set, these `size` bytes are dumped in place of those at the address

  // These are only copied into a classic head; the last two only for an output.
  std::uint16_t sub_format = 0;
  std::uint64_t offset = 0;
  std::uint32_t arg_index = 0;
  std::int32_t unknown_dump_code = 0;  // what a producer said of a type that is `undefined` here
  std::optional<dump_data::OriginalOp> original_op{};
  std::vector<dump_data::DimRange> dim_ranges{};

  // Where its bytes are, once the address is resolved.
  [[nodiscard]] Region payload() const {
    return copy != nullptr ? Region{address_of(copy), size, Location::host} : Region{address, size, location};
  }

  // Such as "input 2", for messages.
  [[nodiscard]] std::string label() const { return fmt::format("{} {}", name(side), index); }

  std::optional<std::uint64_t> recorded_address{};  // for a classic head, in place of `address`
  const TakenStatistics* taken = nullptr;           // if set, a dump of statistics does not read the bytes
  Weight* weight = nullptr;
  Shape strides{};  // of a weight whose bytes are not in row-major order
};

// Files go to `directory`, or to `directory`/<step> if there is a step counter or a known step.
struct Destination {
  std::string_view directory;
  std::optional<StepCounter> step{};
  const StepFilter* filter = nullptr;  // one that limits the steps lets nothing pass without a counter
  std::optional<std::uint64_t> known_step{};
  std::string_view root{};  // the dump_path, with which `directory` begins, if that is another directory
};

enum class Content { tensors, statistics };

struct Op;

// Each makes all that precedes the payloads in a tensor file, from an Op whose addresses are resolved.
using HeadEncoder = std::function<Result<Buffer>(const Op&, std::uint64_t time_us)>;
Result<Buffer> classic_head(const Op& op, std::uint64_t time_us);

// One dump to make. Its views borrow from the front end that made it. The defaults give a classic file.
struct Op {
  std::string_view name;
  std::string_view type;
  std::vector<Tensor> tensors{};  // only those to dump, inputs first
  std::optional<NanoBases> nano_bases{};

  // These need a classic head, and a statistics file leaves them out.
  std::vector<Region> buffers{};
  std::vector<Region> workspaces{};
  std::span<const dump_data::OpAttr> attributes{};
  std::string_view message{};

  Content content = Content::tensors;
  StatisticSet statistics = StatisticSet::standard();
  bool skip_if_empty = true;  // whether an operator without a single byte gets no file
  Destination destination{};
  NameStyle name_style = NameStyle::classic;
  std::optional<FftsSlice> slice{};
  HeadEncoder encode_head = classic_head;

  // For an operator whose inputs are left out, though the front end knows them: puts them into a copy of this Op.
  std::function<void(Op&)> add_inputs = nullptr;
  const Call* call = nullptr;  // it needs a classic head or a statistics file
};

}  // namespace datadump::capture
