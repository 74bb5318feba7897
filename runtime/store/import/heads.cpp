#include "runtime/store/import/heads.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "runtime/support/mapped_file.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/tensor/wire_numbers.hpp"
#include "schema/dump_data.hpp"
#include "schema/tensor_file.hpp"

namespace datadump::store {
namespace {

static_assert(sizeof(dump_data::wire::ClassicFile) == sizeof(info::wire::TensorFile));
constexpr std::size_t kLengthSize = sizeof(dump_data::wire::ClassicFile);  // both kinds begin with their head's length
constexpr std::size_t kFirstRead = 1024;                                   // holds most heads whole
constexpr std::uint64_t kMaxLegacySize = std::uint64_t{2} << 30;           // protobuf's own limit

// NCHW is 0, which is also what a writer leaves when it knows nothing of the original.
void set_origin(Tensor& tensor, std::string_view name, std::uint32_t index, Format format) {
  tensor.original_name = name;
  tensor.original_index = index;
  if (!name.empty() || format != Format::nchw) tensor.geometry.original_format = format;
}

template <class List>
Shape shape_from(const List& dims) {
  Shape shape;
  for (const std::int64_t dim : dims) shape.push_back(dim);
  return shape;
}

template <class Descriptors>
void add_nano_tensors(const Descriptors& descriptors, Role role, Dump& dump) {
  std::uint32_t index = 0;
  for (const auto descriptor : descriptors) {
    Tensor& tensor = dump.tensors.emplace_back(Tensor{.role = role, .index = index++});
    tensor.data_type = descriptor.data_type();
    tensor.geometry = {descriptor.format().primary(), shape_from(descriptor.shape()), descriptor.format().sub_format()};
    tensor.has_shape = descriptor.has_shape();
    if (!descriptor.original_shape().empty()) tensor.geometry.original_shape = shape_from(descriptor.original_shape());
    tensor.address = descriptor.region().address();
    tensor.size = descriptor.region().size();
    if constexpr (requires { descriptor.original_name(); }) {
      const auto original_index = descriptor.original_index() < 0 ? tensor.index : descriptor.original_index();
      set_origin(tensor, descriptor.original_name(), original_index, descriptor.original_format().primary());
    }
  }
}

Outcome read_nano(Bytes bytes, Dump& dump) {
  const auto head = info::Head::parse(bytes);
  if (!head) return refuse("the head is damaged: {}", head.error().message());
  dump.kind = FileKind::nano;
  dump.tensors.reserve(head->inputs().size() + head->outputs().size());
  add_nano_tensors(head->inputs(), Role::input, dump);
  add_nano_tensors(head->outputs(), Role::output, dump);
  return {};
}

// `whole_file` is given for a version-1 file, whose messages hold the bytes.
template <class Descriptors>
void add_classic_tensors(Descriptors& descriptors, Role role, Bytes whole_file, Dump& dump) {
  std::uint32_t index = 0;
  for (auto& descriptor : descriptors) {
    Tensor& tensor = dump.tensors.emplace_back(Tensor{.role = role, .index = index++});
    tensor.size = whole_file.empty() ? descriptor.size : descriptor.data.size();
    if (!whole_file.empty() && tensor.size > 0) tensor.storage.offset = descriptor.data.data() - whole_file.data();
    if constexpr (requires { descriptor.shape; }) {
      tensor.data_type = from_dump_code(descriptor.data_type);
      tensor.geometry.format = static_cast<Format>(static_cast<std::uint8_t>(descriptor.format));
      tensor.geometry.groups = static_cast<std::uint32_t>(std::max(descriptor.sub_format, 1));
      tensor.has_shape = descriptor.shape.has_value();
      if (descriptor.shape) tensor.geometry.shape = std::move(descriptor.shape->dim);
      if (descriptor.original_shape && !descriptor.original_shape->dim.empty()) {
        tensor.geometry.original_shape = std::move(descriptor.original_shape->dim);
      }
      tensor.address = descriptor.address;
    }
    if constexpr (requires { descriptor.original_op; }) {
      if (const auto& origin = descriptor.original_op) {
        set_origin(tensor, origin->name, origin->output_index,
                   static_cast<Format>(static_cast<std::uint8_t>(origin->format)));
      }
    }
  }
}

Outcome read_classic(Bytes bytes, FileKind kind, Dump& dump) {
  auto parsed = dump_data::DumpData::parse(bytes);
  if (!parsed) return refuse("the head is damaged: {}", parsed.error().message());
  dump_data::DumpData head = *std::move(parsed);
  if (head == dump_data::DumpData()) return refuse("the head says nothing");
  dump.kind = kind;
  const Bytes whole_file = kind == FileKind::legacy ? bytes : Bytes();
  dump.tensors.reserve(head.input.size() + head.output.size() + head.buffer.size() + head.space.size());
  add_classic_tensors(head.input, Role::input, whole_file, dump);
  add_classic_tensors(head.output, Role::output, whole_file, dump);
  add_classic_tensors(head.buffer, Role::buffer, whole_file, dump);
  add_classic_tensors(head.space, Role::workspace, whole_file, dump);

  for (auto& attribute : head.attr) dump.attributes.emplace_back(std::move(attribute.name), std::move(attribute.value));
  if (!head.dfx_message.empty()) dump.attributes.emplace_back("dfx_message", std::move(head.dfx_message));
  if (dump.time_us == 0) dump.time_us = head.dump_time;
  if (head.op_name.empty() || dump.is_overflow_record()) return {};
  // The files of aclnn operators are named <name>.<type>.
  if (flat_name(head.op_name) == dump.op_type) dump.op_type = dump.op_name;
  dump.op_name = std::move(head.op_name);
  return {};
}

// The tensors lie between the descriptors, so the file is mapped: only the pages that hold those are read.
Outcome read_legacy(const InputFile& file, Dump& dump) {
  if (file.size() > kMaxLegacySize) return refuse(ProblemKind::too_large, "too large");
  const auto mapped = MappedFile::open(*dump.file);
  return mapped ? read_classic(mapped->bytes(), FileKind::legacy, dump) : mapped.error();
}

// Gives each tensor its place behind the head.
Outcome place_tensors(std::uint64_t offset, std::uint64_t file_size, Dump& dump) {
  for (Tensor& tensor : dump.tensors) {
    if (tensor.size > file_size - offset) {
      return refuse("the file is cut short: {} has {} bytes, but only {} follow", tensor.slot(), tensor.size,
                    file_size - offset);
    }
    tensor.storage.offset = std::exchange(offset, offset + tensor.size);
  }
  return {};
}

Outcome read_any_head(const InputFile& file, Dump& dump) {
  if (file.size() == 0) return refuse("the file is empty");
  std::array<std::byte, kFirstRead> start{};
  if (Outcome read = file.read_at(0, std::span(start).first(std::min(file.size(), kFirstRead))); !read) return read;
  dump_data::wire::ClassicFile framing{};
  std::memcpy(&framing, start.data(), sizeof(framing));
  const std::uint64_t head_size = framing.head_size;
  const std::uint32_t magic = info::Head::Codec::view(ddgen::Cursor::over(start).after(kLengthSize)).magic();

  if (file.size() < kLengthSize || head_size > file.size() - kLengthSize) {
    // Other protobufs parse as a version-1 file too: the tasks of a dump info would pass for workspaces.
    if (magic != info::kMagic && read_legacy(file, dump) && std::ranges::any_of(dump.tensors, &Tensor::is_operand))
      return {};
    if (file.size() < kLengthSize) return refuse("{} bytes are too few for a dump file", file.size());
    return refuse("the head claims {} bytes, but the file has {}", head_size, file.size());
  }
  if (head_size > kMaxHeadSize)
    return refuse(ProblemKind::too_large, "the head claims {} bytes; the limit is {}", head_size, kMaxHeadSize);

  Buffer long_head(kLengthSize + head_size > kFirstRead ? head_size : 0);
  if (Outcome read = file.read_at(kLengthSize, long_head); !read) return read;
  const Bytes head = long_head.empty() ? Bytes(start).subspan(kLengthSize, head_size) : Bytes(long_head);
  const Outcome parsed = magic == info::kMagic ? read_nano(head, dump) : read_classic(head, FileKind::classic, dump);
  return parsed ? place_tensors(kLengthSize + head_size, file.size(), dump) : parsed;
}

Outcome settle_tensors(const Outcome& read, Dump& dump) {
  if (!read) dump.tensors.clear();
  for (Tensor& tensor : dump.tensors) {
    tensor.storage.file = dump.file;
    settle_shape(tensor);
  }
  return read;
}

}  // namespace

Outcome read_head(const InputFile& file, Dump& dump) {
  return settle_tensors(read_any_head(file, dump), dump).of_file(file.path());
}

Outcome read_head(Bytes length_and_head, Dump& dump) {
  if (length_and_head.size() < kLengthSize) return refuse("{} bytes are too few for a head", length_and_head.size());
  const Bytes head = length_and_head.subspan(kLengthSize);
  const bool is_nano = head.size() >= sizeof(info::wire::Head) &&
                       info::Head::Codec::view(ddgen::Cursor::over(head)).magic() == info::kMagic;
  return settle_tensors(is_nano ? read_nano(head, dump) : read_classic(head, FileKind::classic, dump), dump);
}

Outcome open_and_read_head(const FilePath& path, Dump& dump) {
  dump.file = path;
  const auto file = InputFile::open(path->c_str());
  return file ? read_head(*file, dump) : file.error();
}

}  // namespace datadump::store
