// Runs of elements, decoded a block at a time into numbers that can be computed with.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include "runtime/tensor/codes.hpp"

namespace datadump {

// The codes of some elements, seen as their parts: a complex element is two numbers.
class Numbers {
 public:
  // `type` must have parts.
  Numbers(DataType type, Bytes codes) : parts_(*parts_of(type)), codes_(codes) {}

  [[nodiscard]] std::size_t size() const { return codes_.size() / code_width(parts_.type->value); }
  [[nodiscard]] Number operator[](std::size_t index) const { return number_at(parts_, codes_, index); }

  // False for 64-bit integers, which need a long double.
  [[nodiscard]] bool fit_doubles() const { return parts_.type->bits < 64 || !is_integer(*parts_.type->encoding); }

  // Fills `values`, beginning with number `first`.
  void decode(std::size_t first, std::span<double> values) const;
  void decode(std::size_t first, std::span<long double> values) const;

 private:
  Parts parts_;
  Bytes codes_;
};

// Two blocks of doubles fit the first-level cache together.
inline constexpr std::size_t kNumberBlock = 1024;

// Calls visit(first, a_block, b_block), which may change the blocks. `a` and `b` have one size.
template <class Real, class Visit>
void for_each_block_as(const Numbers& a, const Numbers& b, Visit visit) {
  alignas(64) std::array<Real, kNumberBlock> a_block;
  alignas(64) std::array<Real, kNumberBlock> b_block;
  for (std::size_t first = 0, size = a.size(); first < size; first += kNumberBlock) {
    const std::size_t count = std::min(kNumberBlock, size - first);
    a.decode(first, std::span(a_block).first(count));
    b.decode(first, std::span(b_block).first(count));
    visit(first, std::span(a_block).first(count), std::span(b_block).first(count));
  }
}

// The same in the narrowest type that holds both sides exactly.
template <class Visit>
void for_each_block(const Numbers& a, const Numbers& b, Visit visit) {
  a.fit_doubles() && b.fit_doubles() ? for_each_block_as<double>(a, b, visit)
                                     : for_each_block_as<long double>(a, b, visit);
}

}  // namespace datadump
