// Tensors whose elements cannot be read as they lie. Each is recoded in memory, when it is read.
#pragma once

#include "runtime/store/dump.hpp"
#include "schema/containers.hpp"

namespace datadump::store {

// Both take a tensor of uint8 in the file `path`, with any strides.

// Each byte is a float of `type`. CANN has no such type, so the result is of float32, which holds the values exactly.
Tensor widen_fnuz(Tensor bytes, const FilePath& path, const FnuzTypeRow& type);

// Each byte is two float4_e2m1, so the last axis becomes twice as long.
Tensor split_float4_pairs(Tensor bytes, const FilePath& path);

}  // namespace datadump::store
