// Part of the library that code from datadump-gen stands on: a 128-bit integer for targets whose compiler has none.
#ifndef DDGEN_EXACT_HPP
#define DDGEN_EXACT_HPP

#include <compare>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace ddgen {

// Two's complement. The generator refuses a condition that could overflow it.
class Int128 {
 public:
  constexpr Int128() = default;
  template <std::integral T>
  constexpr Int128(T value)  // NOLINT(google-explicit-constructor): it stands in for a built-in integer
      : high_(std::is_signed_v<T> && static_cast<std::int64_t>(value) < 0 ? -1 : 0),
        low_(static_cast<std::uint64_t>(value)) {}
  template <class E>
  requires std::is_enum_v<E>
  constexpr explicit Int128(E value) : Int128(static_cast<std::underlying_type_t<E>>(value)) {}

  template <std::integral T>
  constexpr explicit operator T() const {
    return static_cast<T>(low_);
  }

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the 0 of the implicit comparison for a pointer
  friend constexpr std::strong_ordering operator<=>(const Int128&, const Int128&) = default;

  friend constexpr Int128 operator+(Int128 a, Int128 b) {
    const std::uint64_t low = a.low_ + b.low_;
    return {a.high() + b.high() + (low < a.low_ ? 1U : 0U), low};
  }
  friend constexpr Int128 operator-(Int128 a, Int128 b) {
    return {a.high() - b.high() - (a.low_ < b.low_ ? 1U : 0U), a.low_ - b.low_};
  }
  friend constexpr Int128 operator*(Int128 a, Int128 b) {
    constexpr std::uint64_t kHalf = 0xFFFFFFFF;
    const std::uint64_t first = (a.low_ >> 32) * (b.low_ & kHalf) + ((a.low_ & kHalf) * (b.low_ & kHalf) >> 32);
    const std::uint64_t second = (a.low_ & kHalf) * (b.low_ >> 32) + (first & kHalf);
    const std::uint64_t carried = (a.low_ >> 32) * (b.low_ >> 32) + (first >> 32) + (second >> 32);
    return {a.high() * b.low_ + a.low_ * b.high() + carried, a.low_ * b.low_};
  }

 private:
  constexpr Int128(std::uint64_t high, std::uint64_t low) : high_(static_cast<std::int64_t>(high)), low_(low) {}
  [[nodiscard]] constexpr std::uint64_t high() const { return static_cast<std::uint64_t>(high_); }

  std::int64_t high_ = 0;  // first, so that the default comparison is right
  std::uint64_t low_ = 0;
};

}  // namespace ddgen

#endif  // DDGEN_EXACT_HPP
