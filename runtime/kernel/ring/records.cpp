#include "runtime/kernel/ring/records.hpp"

#include <algorithm>

#include "runtime/kernel/ring/printf.hpp"
#include "runtime/support/text.hpp"

namespace datadump::ring {
namespace {

Outcome too_short(Bytes body) { return failure(Status::invalid_param, "a body of {} bytes is too short", body.size()); }

// The fixed parts of bodies have no rule but their size.
template <class Fixed, class Use>
Outcome with_front(Bytes body, const Use& use) {
  if (body.size() < Fixed::Codec::kMinSize) return too_short(body);
  return use(Fixed::Codec::view(ddgen::Cursor::over(body)).to_value(), body.subspan(Fixed::Codec::kMinSize));
}

Shape extents_of(const ShapeInfo& shape) {
  if (shape.rank > kMaxRank) return {};
  return {shape.extents.begin(), shape.extents.begin() + shape.rank};
}

DataType known_type(DataType type) { return type == DataType{kOtherDataType} ? DataType::undefined : type; }

std::optional<std::uint64_t> bits_of(DataType type) {
  const DataTypeRow* row = describe(type);
  return row != nullptr && row->bits ? std::optional<std::uint64_t>(*row->bits) : std::nullopt;
}

}  // namespace

std::optional<std::uint64_t> Tensor::count() const {
  const auto bits = bits_of(data_type);
  return bits ? std::optional(data.size() * 8 / *bits) : std::nullopt;
}

void Decoder::walk(const Source& source, Bytes bytes, std::uint64_t offset, Sink& sink) {
  constexpr std::size_t kHeadSize = sizeof(wire::RecordHead);
  while (!bytes.empty()) {
    if (bytes.size() < kHeadSize) return sink.damaged(source, offset, "its head is cut short");
    const RecordHead head = head_of(bytes);
    if (head.length > bytes.size() - kHeadSize) {
      return sink.damaged(source, offset,
                          fmt::format("it has {} of its {} bytes", bytes.size() - kHeadSize, head.length));
    }
    if (!source.workspace && head.length % kRecordAlignment != 0) {
      return sink.damaged(source, offset, fmt::format("its length, {}, is not a multiple of 8", head.length));
    }
    Record record{offset, head.type, bytes.first(kHeadSize + head.length)};
    if (const Outcome decoded = decode(source, record.raw.subspan(kHeadSize), record)) {
      sink.take(source, record);
    } else {
      sink.damaged(source, offset, decoded.reason());
    }
    bytes = bytes.subspan(record.raw.size());
    offset += record.raw.size();
  }
}

Outcome Decoder::decode(const Source& source, Bytes body, Record& record) {
  const auto keep = [&](const auto& value, Bytes /*rest*/ = {}) {
    record.body = value;
    return Outcome();
  };
  switch (record.type) {
    case RecordType::print:
    case RecordType::assertion:
    case RecordType::thread_print:
      if (source.workspace) return decode_print(body, {.text = {}, .block = source.core}, record);
      if (record.type == RecordType::thread_print) return {};
      return with_front<CorePrint>(body, [&](const CorePrint& origin, Bytes slots) {
        return decode_print(slots, {.text = {}, .block = origin.block}, record);
      });
    case RecordType::simt_print:
    case RecordType::simt_assertion:
      return with_front<ThreadPrint>(body, [&](const ThreadPrint& origin, Bytes slots) {
        return decode_print(slots, {.text = {}, .block = origin.block[0], .thread = origin.thread}, record);
      });
    case RecordType::aicpu_print:
      if (source.workspace) return {};
      return with_front<CorePrint>(body, [&](const CorePrint& origin, Bytes rest) -> Outcome {
        const auto line = FormattedText::parse(rest);
        if (!line) return {Status::invalid_param, line.error().message()};
        return keep(Print{.text = line->text(), .block = origin.block});
      });
    case RecordType::tensor: return decode_tensor(source, body, record);
    case RecordType::shape:
      return with_front<ShapeInfo>(body, [&](const ShapeInfo& shape, Bytes /*rest*/) {
        pending_shape_ = extents_of(shape);
        return keep(shape);
      });
    case RecordType::timestamp:
      if (!source.workspace) return with_front<TimestampInfo>(body, keep);
      return with_front<WorkspaceTimestamp>(body, [&](const WorkspaceTimestamp& old, Bytes /*rest*/) {
        return keep(TimestampInfo{.id = old.id,
                                  .block = static_cast<std::uint16_t>(source.core),
                                  .rsv = static_cast<std::uint16_t>(old.rsv),
                                  .cycle = old.cycle,
                                  .pc = old.pc});
      });
    case RecordType::meta:
      if (!source.workspace || source.kind == CoreKind::simt) return {};
      return with_front<WorkspaceMeta>(body, keep);
    case RecordType::dropped:
      return with_front<DroppedInfo>(body, [&](DroppedInfo info, Bytes /*rest*/) { return keep(Dropped{info.count}); });
    default: return {};
  }
}

Outcome Decoder::decode_print(Bytes slots, Print print, Record& record) {
  const auto message = Message::parse(slots);
  if (!message) return message.error();
  text_.clear();
  if (Outcome rendered = message->append_to(text_); !rendered) return rendered;
  print.text = text_;
  record.body = print;
  return {};
}

Outcome Decoder::decode_tensor(const Source& source, Bytes body, Record& record) {
  Shape shape = std::exchange(pending_shape_, {});
  const auto keep = [&](Tensor tensor, std::uint64_t size) -> Outcome {
    if (size > tensor.data.size()) {
      return failure(Status::invalid_param, "it holds {} of the {} bytes of its tensor", tensor.data.size(), size);
    }
    if (size > 0) tensor.data = tensor.data.first(size);
    tensor.shape = std::move(shape);
    record.body = std::move(tensor);
    return {};
  };
  if (source.workspace) {
    return with_front<WorkspaceTensor>(body, [&](const WorkspaceTensor& info, Bytes data) {
      const DataType type = known_type(info.data_type);
      return keep({info.tag, source.core, info.address, info.position, type, data},
                  (info.count * bits_of(type).value_or(0) + 7) / 8);
    });
  }
  return with_front<TensorInfo>(body, [&](const TensorInfo& info, Bytes data) {
    if (info.shape.rank > 0) shape = extents_of(info.shape);
    Tensor tensor{
        info.tag, info.block, info.address, static_cast<std::uint32_t>(info.position), known_type(info.data_type),
        data};
    if (info.shape.rank > kMaxRank) tensor.excess_rank = info.shape.rank;
    return keep(std::move(tensor), info.size);
  });
}

std::string type_label(DataType type) {
  if (type == DataType::boolean) return "bool";
  if (type == DataType::float64) return "double";
  const DataTypeRow* row = describe(type);
  return row != nullptr ? std::string(row->name) : std::to_string(static_cast<std::int32_t>(type));
}

std::string position_label(std::uint32_t position) {
  const PositionRow* row = position <= UINT16_MAX ? describe(static_cast<Position>(position)) : nullptr;
  return row != nullptr ? std::string(row->label) : std::to_string(position);
}

std::string timestamp_label(TimestampId id) {
  const TimestampIdRow* row = describe(id);
  if (row == nullptr) return std::to_string(static_cast<std::uint32_t>(id));
  std::string label = "TIME_STAMP_";
  for (const char each : row->name) label += each >= 'a' && each <= 'z' ? static_cast<char>(each - 'a' + 'A') : each;
  return label;
}

std::string source_label(const Source& source) {
  if (source.workspace) return fmt::format("workspace block {}", source.core);
  if (source.kind == CoreKind::simt) return "the SIMT ring";
  if (source.kind == CoreKind::aicpu) return "the AICPU ring";
  return fmt::format("{} core {}", source.kind == CoreKind::aic ? "cube" : "vector", source.core);
}

std::string explain(const Source& source, const Dropped& dropped) {
  if (!dropped.count) return fmt::format("{} ran out of space, so its last records are missing", source_label(source));
  return fmt::format("{} dropped {} for lack of room", source_label(source), counted(*dropped.count, "debug record"));
}

}  // namespace datadump::ring
