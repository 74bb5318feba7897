#include "runtime/capture/op.hpp"

namespace datadump::capture {
namespace {

// A name may have any bytes, but protobuf refuses a head whose texts are not UTF-8.
std::string as_utf8(std::string_view text) {
  std::string valid;
  while (true) {
    const std::size_t good = ddgen::protobuf::utf8_prefix(text);
    valid += text.substr(0, good);
    if (good == text.size()) return valid;
    valid += "\uFFFD";
    text.remove_prefix(good + 1);
  }
}

template <class Descriptor>
Descriptor classic_descriptor(const Tensor& tensor) {
  Descriptor descriptor;
  const DataTypeRow* type = describe(tensor.data_type);
  descriptor.data_type =
      type != nullptr && type->value != DataType::undefined ? type->dump_code : tensor.unknown_dump_code;
  descriptor.format = static_cast<std::int32_t>(tensor.format);
  descriptor.sub_format = tensor.sub_format;
  descriptor.shape = {tensor.shape};
  if (!tensor.original_shape.empty()) descriptor.original_shape = {tensor.original_shape};
  descriptor.size = tensor.size;
  descriptor.address = tensor.recorded_address.value_or(tensor.address);
  descriptor.offset = tensor.offset;
  descriptor.arg_index = tensor.arg_index;
  return descriptor;
}

}  // namespace

Result<Buffer> classic_head(const Op& op, std::uint64_t time_us) {
  dump_data::DumpData head{.version = dump_data::kVersion,
                           .dump_time = time_us,
                           .op_name = as_utf8(op.name),
                           .dfx_message = as_utf8(op.message)};
  for (const Tensor& tensor : op.tensors) {
    if (tensor.side == Side::input) {
      head.input.push_back(classic_descriptor<dump_data::OpInput>(tensor));
      continue;
    }
    dump_data::OpOutput& output = head.output.emplace_back(classic_descriptor<dump_data::OpOutput>(tensor));
    output.dim_range = tensor.dim_ranges;
    output.original_op = tensor.original_op;
    if (output.original_op) output.original_op->name = as_utf8(output.original_op->name);
  }
  for (const Region& buffer : op.buffers) {
    head.buffer.push_back({.buffer_type = dump_data::BufferType{buffer.type}, .size = buffer.size});
  }
  for (const Region& workspace : op.workspaces) {
    head.space.push_back({.type = dump_data::SpaceType{workspace.type}, .size = workspace.size});
  }
  for (const auto& [name, value] : op.attributes) head.attr.push_back({as_utf8(name), as_utf8(value)});
  for (const auto& [name, value] : op.call != nullptr ? op.call->attributes() : Attributes())
    head.attr.push_back({name, as_utf8(value)});

  auto bytes = encode(head);
  if (!bytes) return Outcome(Status::datadump_tensor_invalid, bytes.error().message()).in("the file's head");
  return *encode(dump_data::ClassicFile{.head = *std::move(bytes)});  // the tensors follow it
}

}  // namespace datadump::capture
