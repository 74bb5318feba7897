#pragma once

#include <cstdint>
#include <span>

#include "runtime/support/bytes.hpp"
#include "schema/tensor_types.hpp"

namespace datadump {

// The root of the sum of squares of one tensor, from bytes that may come in pieces. The sum cannot overflow.
// It is NaN if an element is, else infinite if one is.
class L2Norm {
 public:
  // `type` must have an encoding. Padding in the last of `size` bytes is left out, as from the statistics.
  L2Norm(const DataTypeRow& type, std::span<const std::int64_t> shape, std::uint64_t size);

  // `bytes` must be whole elements.
  void add(Bytes bytes);

  [[nodiscard]] double result() const;

 private:
  const DataTypeRow* type_;
  std::uint64_t elements_left_;
  long double sum_ = 0;
};

}  // namespace datadump
