#include "runtime/store/index_entries.hpp"

#include <bit>

namespace datadump::store {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

template <class To, class From>
flatbuffers::Optional<To> optional_field(const std::optional<From>& value) {
  return value ? flatbuffers::Optional<To>(static_cast<To>(*value)) : flatbuffers::nullopt;
}

template <class To, class From>
std::optional<To> optional_value(const flatbuffers::Optional<From>& field) {
  return field.has_value() ? std::optional(static_cast<To>(*field)) : std::nullopt;
}

Offset<flatbuffers::String> text_field(FlatBufferBuilder& builder, std::string_view text) {
  return text.empty() ? 0 : builder.CreateString(text.data(), text.size());
}

std::pair<fb::NumberKind, std::uint64_t> number_fields(const std::optional<Number>& number) {
  if (!number) return {fb::NumberKind::absent, 0};
  const auto kind = std::holds_alternative<double>(*number)         ? fb::NumberKind::real
                    : std::holds_alternative<std::int64_t>(*number) ? fb::NumberKind::signed_integer
                                                                    : fb::NumberKind::unsigned_integer;
  return {kind, std::visit([](auto value) { return std::bit_cast<std::uint64_t>(value); }, *number)};
}

std::optional<Number> number_value(fb::NumberKind kind, std::uint64_t bits) {
  switch (kind) {
    case fb::NumberKind::signed_integer: return std::bit_cast<std::int64_t>(bits);
    case fb::NumberKind::unsigned_integer: return bits;
    case fb::NumberKind::real: return std::bit_cast<double>(bits);
    default: return std::nullopt;
  }
}

fb::Statistics statistics_field(const Statistics& statistics, bool counts_known) {
  const auto [min_kind, min_bits] = number_fields(statistics.min);
  const auto [max_kind, max_bits] = number_fields(statistics.max);
  return {statistics.count,
          statistics.nans,
          statistics.negative_infinities,
          statistics.positive_infinities,
          min_bits,
          max_bits,
          statistics.mean.value_or(0),
          min_kind,
          max_kind,
          statistics.mean.has_value(),
          counts_known};
}

Offset<fb::Tensor> tensor_entry(FlatBufferBuilder& builder, const Tensor& tensor) {
  const Geometry& geometry = tensor.geometry;
  const auto shape = builder.CreateVector(geometry.shape);
  const auto original_shape = !geometry.original_shape ? 0
                              : geometry.original_shape == geometry.shape
                                  ? shape
                                  : builder.CreateVector(*geometry.original_shape);
  const auto original_name = text_field(builder, tensor.original_name);
  const fb::Statistics statistics =
      tensor.statistics ? statistics_field(*tensor.statistics, tensor.counts_known) : fb::Statistics();
  return fb::CreateTensor(builder, static_cast<fb::Role>(tensor.role), tensor.index,
                          static_cast<fb::DataType>(tensor.data_type), static_cast<std::uint8_t>(geometry.format),
                          shape, tensor.has_shape, geometry.groups, original_shape,
                          optional_field<std::uint8_t>(geometry.original_format), original_name, tensor.original_index,
                          tensor.address, tensor.size, tensor.storage.offset, tensor.storage.big_endian,
                          tensor.storage.column_major, tensor.statistics ? &statistics : nullptr);
}

void read_tensor_entry(const fb::Tensor& entry, const FilePath& file, Tensor& tensor) {
  const auto dims = [](const flatbuffers::Vector<std::int64_t>& field) { return Shape(field.begin(), field.end()); };
  tensor.role = static_cast<Role>(entry.role());
  tensor.index = entry.index();
  tensor.data_type = static_cast<DataType>(entry.data_type());
  tensor.geometry = {static_cast<Format>(entry.format()), dims(*entry.shape()), entry.groups(),
                     entry.original_shape() != nullptr ? std::optional(dims(*entry.original_shape())) : std::nullopt,
                     optional_value<Format>(entry.original_format())};
  tensor.has_shape = entry.has_shape();
  tensor.address = entry.address();
  tensor.size = entry.size();
  tensor.original_name = text_in(entry.original_name());
  tensor.original_index = entry.original_index();
  tensor.storage = {file, entry.offset(), entry.big_endian(), entry.column_major()};
  if (entry.statistics() == nullptr) return;
  tensor.statistics = from_entry(*entry.statistics());
  tensor.counts_known = entry.statistics()->counts_known();
}

}  // namespace

Offset<fb::Dump> to_entry(FlatBufferBuilder& builder, const Dump& dump, std::string_view file_name) {
  std::vector<Offset<fb::Tensor>> tensors;
  tensors.reserve(dump.tensors.size());
  for (const Tensor& tensor : dump.tensors) tensors.push_back(tensor_entry(builder, tensor));
  std::vector<Offset<flatbuffers::String>> attributes;
  for (const auto& [name, value] : dump.attributes) {
    attributes.push_back(builder.CreateString(name));
    attributes.push_back(builder.CreateString(value));
  }
  const auto name = dump.name == file_name ? 0 : builder.CreateString(dump.name);
  const auto op_type = text_field(builder, dump.op_type);
  const auto op_name = text_field(builder, dump.op_name);
  const auto attribute_list = attributes.empty() ? 0 : builder.CreateVector(attributes);
  return fb::CreateDump(builder, static_cast<fb::FileKind>(dump.kind), name, op_type, op_name,
                        optional_field<std::uint32_t>(dump.task_id), optional_field<std::uint32_t>(dump.stream_id),
                        dump.time_us, optional_field<std::uint32_t>(dump.context_id),
                        optional_field<std::uint32_t>(dump.thread_id), attribute_list, builder.CreateVector(tensors),
                        /*is_checked_whole=*/true);
}

Statistics from_entry(const fb::Statistics& field) {
  return {field.count(),
          field.nans(),
          field.negative_infinities(),
          field.positive_infinities(),
          number_value(field.min_kind(), field.min_bits()),
          number_value(field.max_kind(), field.max_bits()),
          field.has_mean() ? std::optional(field.mean()) : std::nullopt};
}

Dump from_entry(const fb::Dump& entry, const FilePath& file, std::string_view file_name) {
  Dump dump{.kind = static_cast<FileKind>(entry.kind()),
            .file = file,
            .name = std::string(entry.name() != nullptr ? text_in(entry.name()) : file_name),
            .op_type = std::string(text_in(entry.op_type())),
            .op_name = std::string(text_in(entry.op_name())),
            .task_id = optional_value<std::uint32_t>(entry.task_id()),
            .stream_id = optional_value<std::uint32_t>(entry.stream_id()),
            .time_us = entry.time_us(),
            .context_id = optional_value<std::uint32_t>(entry.context_id()),
            .thread_id = optional_value<std::uint32_t>(entry.thread_id())};
  const auto* attributes = entry.attributes();
  for (flatbuffers::uoffset_t i = 0; attributes != nullptr && i + 1 < attributes->size(); i += 2) {
    dump.attributes.emplace_back(text_in(attributes->Get(i)), text_in(attributes->Get(i + 1)));
  }
  dump.tensors.reserve(entry.tensors()->size());
  for (const fb::Tensor* tensor : *entry.tensors()) {
    read_tensor_entry(*tensor, dump.kind == FileKind::statistics ? nullptr : file, dump.tensors.emplace_back());
  }
  return dump;
}

}  // namespace datadump::store
