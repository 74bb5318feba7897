#include "runtime/capture/resolve.hpp"

#include <array>

#include "schema/runtime_descriptor.hpp"

namespace datadump::capture {
namespace {

using info::AddressType;

Shape used_dims(const info::Dimensions& dimensions) {
  return {dimensions.dims.begin(), dimensions.dims.begin() + dimensions.rank};
}

Outcome read_descriptor(Tensor& tensor, const Memory& memory) {
  std::array<std::byte, sizeof(info::wire::RuntimeDescriptor)> bytes{};
  if (Outcome read = memory.read(tensor.address, bytes); !read) return read.in("its descriptor");
  const auto descriptor = info::RuntimeDescriptor::load(bytes);
  if (!descriptor) return Outcome(Status::datadump_tensor_invalid, descriptor.error().message()).in("its descriptor");

  tensor.address = descriptor->data_address;
  tensor.shape = used_dims(descriptor->shape);
  tensor.original_shape = used_dims(descriptor->original_shape);
  const auto data_type = static_cast<DataType>(descriptor->data_type);
  const auto size = byte_size(data_type, tensor.shape);
  if (!size || static_cast<std::int64_t>(data_type) != descriptor->data_type) {
    return failure(Status::datadump_tensor_invalid, "its descriptor: shape [{}] of data type {} has no size",
                   fmt::join(tensor.shape, ", "), descriptor->data_type);
  }
  tensor.size = *size;
  return {};
}

Outcome follow_slot(Tensor& tensor, const Memory& memory) {
  if (tensor.address == 0 && tensor.size == 0) return {};
  const auto target = memory.read_u64(tensor.address);
  if (!target) return target.error().in("its address slot");
  tensor.address = *target;
  if (tensor.address != 0 && tensor.address_type == AddressType::notiling) {
    if (Outcome described = read_descriptor(tensor, memory); !described) return described;
  }
  if (tensor.address == 0) tensor.size = 0;
  return {};
}

Outcome add_base(Tensor& tensor, const std::optional<NanoBases>& bases) {
  if (!bases) return {Status::not_supported, "a NANO address needs base addresses from the host"};
  const std::uint64_t base = tensor.address_type == AddressType::nano_io       ? bases->io
                             : tensor.address_type == AddressType::nano_weight ? bases->weight
                                                                               : bases->work;
  if (Outcome range = check_range(base, tensor.address); !range) return range;
  tensor.address += base;
  return {};
}

}  // namespace

Outcome resolve(Tensor& tensor, const Memory& memory, const std::optional<NanoBases>& bases) {
  if (tensor.address_type != AddressType::raw) {
    Outcome found = needs_nano_bases(tensor.address_type) ? add_base(tensor, bases) : follow_slot(tensor, memory);
    if (!found) return found;
    tensor.address_type = AddressType::raw;
  }
  return check_range(tensor.address, tensor.size);
}

}  // namespace datadump::capture
