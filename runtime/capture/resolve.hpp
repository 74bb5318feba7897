#pragma once

#include "runtime/capture/memory.hpp"
#include "runtime/capture/op.hpp"

namespace datadump::capture {

constexpr bool needs_nano_bases(info::AddressType type) {
  using enum info::AddressType;
  return type == nano_io || type == nano_weight || type == nano_work;
}

// Follows the tensor's address to its data as it is now, and makes it RAW. A NOTILING tensor also gets
// the shape and size of this run. A slot that holds null, as for an absent input, gives size 0.
Outcome resolve(Tensor& tensor, const Memory& memory, const std::optional<NanoBases>& bases);

}  // namespace datadump::capture
