#include "runtime/capture/tlv_ops.hpp"

#include <algorithm>
#include <map>

#include "runtime/capture/resolve.hpp"
#include "runtime/format/file_name.hpp"
#include "schema/tensor_file.hpp"

namespace datadump::capture {
namespace {

using info::AddressType;
using info::DumpMode;

bool selects(DumpMode mode, Side side) { return mode != (side == Side::input ? DumpMode::output : DumpMode::input); }

template <class Predicate>
bool any_address_type(info::Op::View op, DumpMode mode, Predicate predicate) {
  const auto any_in = [&](auto descriptors) {
    return std::any_of(descriptors.begin(), descriptors.end(),
                       [&](auto each) { return predicate(each.address_type()); });
  };
  return (selects(mode, Side::input) && any_in(op.inputs())) || (selects(mode, Side::output) && any_in(op.outputs()));
}

template <class Descriptors>
void append_tensors(std::vector<Tensor>& tensors, Side side, Descriptors descriptors) {
  std::size_t index = 0;
  for (const auto each : descriptors) {
    tensors.push_back({side, index++, each.data_type(), each.format().primary(), each.address_type(),
                       each.region().address(), each.region().size(), each.shape().to_vector(),
                       each.original_shape().to_vector()});
  }
}

// The descriptors of one side, saying what was dumped. Uses up as many of `resolved`.
template <class Descriptors>
auto describe_resolved(Descriptors descriptors, std::span<const Tensor>& resolved) {
  auto values = descriptors.to_vector();
  for (auto& each : values) {
    const Tensor& tensor = resolved.front();
    resolved = resolved.subspan(1);
    each.address_type = tensor.address_type;
    each.region.address = tensor.address;
    each.region.size = tensor.size;
    each.shape = tensor.shape;
    each.original_shape = tensor.original_shape;
  }
  return values;
}

// With RAW addresses the lists are copied byte for byte, unknown tags and all.
Result<Buffer> encode_head(info::Op::View op, DumpMode mode, std::span<const Tensor> resolved) {
  const bool inputs = selects(mode, Side::input) && op.has_inputs();
  const bool outputs = selects(mode, Side::output) && op.has_outputs();
  info::TensorFile file;
  if (any_address_type(op, mode, [](AddressType type) { return type != AddressType::raw; })) {
    if (inputs) file.head.inputs = describe_resolved(op.inputs(), resolved);
    if (outputs) file.head.outputs = describe_resolved(op.outputs(), resolved);
  } else {
    for (const Bytes frame : {inputs ? op.raw_inputs() : Bytes(), outputs ? op.raw_outputs() : Bytes()}) {
      file.head.forwarded.insert(file.head.forwarded.end(), frame.begin(), frame.end());
    }
  }
  auto head = encode(file);
  if (!head) return Outcome(Status::datadump_address_invalid, head.error().message());
  return *std::move(head);
}

}  // namespace

Result<std::unique_ptr<const TlvOps>> TlvOps::read(const Memory& memory, std::uint64_t address, std::uint32_t size,
                                                   const std::optional<NanoBases>& bases) {
  if (address == 0 || size < sizeof(info::wire::DumpInfo)) {
    return failure(Status::invalid_param, "{} bytes at {:#x} cannot hold its header", size, address);
  }
  auto blob = std::make_unique_for_overwrite<std::byte[]>(size);
  if (Outcome copied = memory.read(address, {blob.get(), size}); !copied) return copied;
  const auto info = info::DumpInfo::parse({blob.get(), size});
  if (!info) return Outcome(Status::datadump_parse_failed, info.error().message());

  std::unique_ptr<TlvOps> set(new TlvOps(std::move(blob), *info, bases));
  if (info->model().action() == info::Action::load) {
    if (Outcome indexed = set->index_ops(info->ops()); !indexed) return indexed;
  }
  return {std::move(set)};
}

TlvOps::TlvOps(std::unique_ptr<std::byte[]> blob, info::DumpInfo::View info, const std::optional<NanoBases>& bases)
    : blob_(std::move(blob)), model_(info.model()), root_(info.dump_path()), directory_(root_), bases_(bases) {
  if (model_.step_id_address() != 0)
    directory_ = model_directory(info.dump_path(), model_.model_id(), info.model_name());
}

Outcome TlvOps::index_ops(ddgen::List<info::Op::Codec> ops) {
  // An op that a later one replaces is never dumped, so it may be of any kind.
  std::map<std::pair<std::uint32_t, std::uint32_t>, info::Op::View> unsupported;
  ops_.reserve(ops.size());
  for (const info::Op::View op : ops) {
    ops_.push_back(op);
    if (!unsupported.empty()) unsupported.erase({op.stream_id(), op.task_id()});
    if (!bases_ && any_address_type(op, DumpMode::all, needs_nano_bases)) {
      unsupported.emplace(std::pair(op.stream_id(), op.task_id()), op);
    }
  }
  if (unsupported.empty()) return {};
  return failure(Status::not_supported, "operator {} has NANO addresses, and the host gave no bases for them",
                 unsupported.begin()->second.name());
}

TaskKey TlvOps::key(std::size_t index) const { return {ops_[index].stream_id(), ops_[index].task_id()}; }

Op TlvOps::op(std::size_t index) const {
  const info::Op::View view = ops_[index];
  const DumpMode mode = model_.dump_mode();
  Op op;
  op.name = view.name();
  op.type = view.type();
  op.tensors.reserve(view.inputs().size() + view.outputs().size());
  if (selects(mode, Side::input)) append_tensors(op.tensors, Side::input, view.inputs());
  if (selects(mode, Side::output)) append_tensors(op.tensors, Side::output, view.outputs());
  op.nano_bases = bases_;
  op.content = model_.dump_data() == info::DumpData::stats ? Content::statistics : Content::tensors;
  op.destination = {.directory = directory_, .root = root_};
  if (model_.step_id_address() != 0) op.destination.step = {model_.step_id_address()};
  op.skip_if_empty = false;
  op.name_style = NameStyle::shortened;
  op.encode_head = [this, index](const Op& resolved, std::uint64_t) {
    return encode_head(ops_[index], model_.dump_mode(), resolved.tensors);
  };
  if (mode != DumpMode::output) return op;
  op.add_inputs = [this, index](Op& whole) {
    whole.tensors.clear();
    append_tensors(whole.tensors, Side::input, ops_[index].inputs());
    append_tensors(whole.tensors, Side::output, ops_[index].outputs());
    whole.encode_head = [this, index](const Op& resolved, std::uint64_t) {
      return encode_head(ops_[index], DumpMode::all, resolved.tensors);
    };
  };
  return op;
}

}  // namespace datadump::capture
