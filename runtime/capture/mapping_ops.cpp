#include "runtime/capture/mapping_ops.hpp"

#include <cstring>

#include "runtime/capture/resolve.hpp"
#include "runtime/tensor/wire_numbers.hpp"

namespace datadump::capture {
namespace {

// The version of a TLV that was taken for a protobuf because its first byte is not 0. For anything else, 0.
std::uint32_t newer_tlv_version(Bytes blob) {
  info::wire::DumpInfo head{};
  if (blob.size() >= sizeof(head)) std::memcpy(&head, blob.data(), sizeof(head));
  return head.magic == info::kMagic && head.version <= UINT8_MAX ? head.version : 0;
}

TaskKey key_of(const mapping::Task& task, const mapping::Context* context, TaskKey carrier) {
  const std::uint32_t task_id = static_cast<std::uint16_t>(task.task_id);
  return {task.stream_id == mapping::kCarrierId ? carrier.stream : task.stream_id,
          task_id == mapping::kCarrierId ? carrier.task : task_id,
          context != nullptr ? context->context_id : TaskKey::kNone,
          context != nullptr ? context->thread_id : TaskKey::kNone};
}

std::string_view name_of(const mapping::Task& task) { return task.op ? task.op->op_name : std::string_view(); }

template <class Descriptor>
Outcome check_address_types(const std::vector<Descriptor>& descriptors, bool has_bases) {
  for (const Descriptor& each : descriptors) {
    if (!is_known(each.addr_type)) {
      return failure(Status::not_supported, "address type {} is unknown", static_cast<int>(each.addr_type));
    }
    if (needs_nano_bases(each.addr_type) && !has_bases) {
      return {Status::not_supported, "it has NANO addresses, and the host gave no bases for them"};
    }
  }
  return {};
}

template <class Descriptor>
Tensor mapped_tensor(const Descriptor& descriptor) {
  const PackedFormat format = unpack_format(descriptor.format);
  Tensor tensor{.data_type = from_dump_code(descriptor.data_type),
                .format = format.primary,
                .address_type = descriptor.addr_type,
                .address = descriptor.address,
                .size = descriptor.size,
                .shape = descriptor.shape ? descriptor.shape->dim : Shape(),
                .original_shape = descriptor.origin_shape ? descriptor.origin_shape->dim : Shape(),
                .sub_format = format.sub_format,
                .offset = descriptor.offset};
  if (tensor.data_type == DataType::undefined) tensor.unknown_dump_code = descriptor.data_type;
  if constexpr (std::is_same_v<Descriptor, mapping::Output>) {
    tensor.side = Side::output;
    tensor.dim_ranges = descriptor.dim_range;
    if (!descriptor.original_name.empty()) {
      tensor.original_op = {descriptor.original_name, static_cast<std::uint32_t>(descriptor.original_output_index),
                            descriptor.original_output_data_type, descriptor.original_output_format};
    }
  }
  return tensor;
}

// `slices` is null, or has an item for each descriptor.
template <class Descriptor>
void append_mapped(std::vector<Tensor>& tensors, const std::vector<Descriptor>& descriptors,
                   const std::vector<mapping::RealAddressAndSize>* slices, bool direct) {
  for (std::size_t i = 0; i < descriptors.size(); ++i) {
    Tensor& tensor = tensors.emplace_back(mapped_tensor(descriptors[i]));
    tensor.index = i;
    if (slices != nullptr) {
      tensor.address = (*slices)[i].address;
      tensor.size = (*slices)[i].size;
    }
    if (direct) tensor.address_type = info::AddressType::raw;
    if (tensor.address == 0 && !needs_nano_bases(tensor.address_type)) tensor.size = 0;  // an absent tensor
  }
}

}  // namespace

Result<mapping::OpMappingInfo> read_mapping(const Memory& memory, std::uint64_t address, std::uint64_t size) {
  if (size > kMaxMappingSize) {
    return failure(Status::datadump_parse_failed, "{} bytes are above the limit of {}", size, kMaxMappingSize);
  }
  const auto storage = std::make_unique_for_overwrite<std::byte[]>(size);
  const std::span blob(storage.get(), size);
  if (Outcome copied = memory.read(address, blob); !copied) return copied;
  auto message = mapping::OpMappingInfo::parse(blob);
  if (message) return *std::move(message);
  if (const std::uint32_t version = newer_tlv_version(blob); version != 0) {
    return failure(Status::datadump_parse_failed, "it seems to be a TLV of version {}, and only version 0 is known",
                   version);
  }
  return Outcome(Status::datadump_parse_failed, message.error().message()).in("OpMappingInfo");
}

std::vector<TaskKey> listed_keys(const mapping::OpMappingInfo& unload, TaskKey carrier) {
  std::vector<TaskKey> keys;
  for (const mapping::Task& task : unload.task) {
    if (task.context.empty()) keys.push_back(key_of(task, nullptr, carrier));
    for (const mapping::Context& context : task.context) keys.push_back(key_of(task, &context, carrier));
  }
  return keys;
}

Result<std::unique_ptr<const MappingOps>> MappingOps::make(mapping::OpMappingInfo message, Use use,
                                                           const Delivery& delivery, const Log& log) {
  auto steps = StepFilter::parse(message.dump_step);
  if (!steps) return Outcome(Status::datadump_parse_failed, steps.error().reason()).in("dump_step");
  if (use == Use::direct && message.task.size() != 1) {
    return failure(Status::datadump_parse_failed, "without a switch word it must have one task, not {}",
                   message.task.size());
  }
  if (message.dump_path.empty() && !message.task.empty()) {
    return Outcome(Status::datadump_parse_failed, "it has tasks, but no dump_path");
  }
  std::unique_ptr<MappingOps> set(new MappingOps(std::move(message), use, delivery, std::move(*steps)));
  for (const mapping::Task& task : set->message_.task) {
    if (Outcome added = set->add_entries(task, log); !added) return added.in(fmt::format("operator {}", name_of(task)));
  }
  return {std::move(set)};
}

MappingOps::MappingOps(mapping::OpMappingInfo message, Use use, const Delivery& delivery, StepFilter steps)
    : message_(std::move(message)),
      use_(use),
      delivery_(delivery),
      steps_(std::move(steps)),
      directory_(classic_model_directory(message_.dump_path, message_.model_name.value_or(""), message_.model_id)) {
  entries_.reserve(message_.task.size());
}

Outcome MappingOps::add_entries(const mapping::Task& task, const Log& log) {
  if (use_ != Use::direct) {
    const bool has_bases = delivery_.nano_bases.has_value();
    if (Outcome usable = check_address_types(task.input, has_bases); !usable) return usable;
    if (Outcome usable = check_address_types(task.output, has_bases); !usable) return usable;
  }
  if (use_ != Use::load || task.task_type != info::TaskType::fftsplus) {
    entries_.push_back({&task, nullptr});
    return {};
  }
  for (const mapping::Context& context : task.context) {
    if (context.input.size() == task.input.size() && context.output.size() == task.output.size()) {
      entries_.push_back({&task, &context});
    } else {
      log(Severity::warning,
          fmt::format(
              "context {} (thread {}) of {} is not dumped: it has {} inputs and {} outputs, and its task {} and {}",
              context.context_id, context.thread_id, name_of(task), context.input.size(), context.output.size(),
              task.input.size(), task.output.size()));
    }
  }
  return {};
}

TaskKey MappingOps::key(std::size_t index) const {
  return key_of(*entries_[index].task, entries_[index].context, delivery_.carrier);
}

Op MappingOps::op(std::size_t index) const {
  const auto [task, context] = entries_[index];
  Op op{.name = name_of(*task), .type = task->op ? task->op->op_type : std::string_view()};
  if (task->end_graph) return op;  // having nothing to dump, it gets no file

  op.tensors.reserve(task->input.size() + task->output.size());
  append_mapped(op.tensors, task->input, context != nullptr ? &context->input : nullptr, use_ == Use::direct);
  append_mapped(op.tensors, task->output, context != nullptr ? &context->output : nullptr, use_ == Use::direct);
  op.nano_bases = delivery_.nano_bases;
  for (const mapping::OpBuffer& each : task->buffer) {
    op.buffers.push_back({.address = each.address, .size = each.size, .type = static_cast<int>(each.buffer_type)});
  }
  for (const mapping::Workspace& each : task->space) {
    op.workspaces.push_back({.address = each.data_addr, .size = each.size, .type = static_cast<int>(each.type)});
  }
  op.attributes = task->attr;
  op.content = message_.dump_data == mapping::Content::stats ? Content::statistics : Content::tensors;
  op.destination = {.directory = directory_, .filter = &steps_, .root = message_.dump_path};
  if (message_.step_id_addr) {
    op.destination.step = {*message_.step_id_addr, message_.iterations_per_loop_addr, message_.loop_cond_addr};
  }
  if (context != nullptr) op.slice = {context->context_id, context->thread_id, delivery_.device_id};
  return op;
}

}  // namespace datadump::capture
