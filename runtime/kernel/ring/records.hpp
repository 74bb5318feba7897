// Debug records as a host reads them, whether from a ring or from a file.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "runtime/support/bytes.hpp"
#include "runtime/support/outcome.hpp"
#include "runtime/tensor/elements.hpp"
#include "schema/kernel_ring.hpp"

namespace datadump::ring {

// Who wrote a run of records.
struct Source {
  CoreKind kind = CoreKind::aiv;
  std::uint32_t core = 0;
  std::optional<WorkspaceHead> workspace = {};  // in the older form only
};

// A print or an assertion.
struct Print {
  std::string_view text;
  std::uint32_t block = 0;
  std::optional<std::array<std::uint32_t, 3>> thread = {};
};

struct Tensor {
  std::uint32_t tag = 0;
  std::uint32_t block = 0;
  std::uint32_t address = 0;
  std::uint32_t position = 0;
  DataType data_type = DataType::undefined;
  Bytes data;
  Shape shape = {};               // its own, else that of the shape record before it; empty for none
  std::uint32_t excess_rank = 0;  // its own rank, if that is above the limit

  // Nothing for a type whose width is not known.
  [[nodiscard]] std::optional<std::uint64_t> count() const;
};

// Records that never arrived. The workspace form does not say how many.
struct Dropped {
  std::optional<std::uint64_t> count;
};

// Borrows from the bytes and from the Decoder.
struct Record {
  std::uint64_t offset = 0;
  RecordType type = RecordType::none;
  Bytes raw;
  std::variant<std::monostate, Print, Tensor, ShapeInfo, TimestampInfo, WorkspaceMeta, Dropped> body = {};
};

class Sink {
 public:
  virtual ~Sink() = default;
  virtual void take(const Source& source, const Record& record) = 0;
  virtual void damaged(const Source& source, std::uint64_t offset, std::string_view reason) = 0;
};

// Decodes the records of one source, in order. A shape waits for its tensor from one call to the next.
class Decoder {
 public:
  // `bytes` are whole records, the first of them at `offset`. A damaged body costs its own record;
  // a damaged length also costs the records behind it.
  void walk(const Source& source, Bytes bytes, std::uint64_t offset, Sink& sink);

 private:
  Outcome decode(const Source& source, Bytes body, Record& record);
  Outcome decode_print(Bytes slots, Print print, Record& record);
  Outcome decode_tensor(const Source& source, Bytes body, Record& record);

  std::string text_;
  Shape pending_shape_;
};

// The fixed-size struct that `bytes` start with; nothing if they are too short or a constant is wrong.
template <class Fixed>
std::optional<Fixed> read_front(Bytes bytes) {
  if (bytes.size() < Fixed::Codec::kMinSize) return std::nullopt;
  const auto view = Fixed::parse(bytes.first(Fixed::Codec::kMinSize));
  return view ? std::optional(view->to_value()) : std::nullopt;
}

// A record's head has no rule to check. `bytes` must be long enough.
inline RecordHead head_of(Bytes bytes) {
  const RecordHead::View head = RecordHead::Codec::view(ddgen::Cursor::over(bytes));
  return {head.type(), head.length()};
}

// As hosts spell them. What has no name is its number.
std::string type_label(DataType type);
std::string position_label(std::uint32_t position);
std::string timestamp_label(TimestampId id);
std::string source_label(const Source& source);

// What a user should know about records that were lost.
std::string explain(const Source& source, const Dropped& dropped);

}  // namespace datadump::ring
