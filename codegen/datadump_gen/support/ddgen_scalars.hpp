// Part of the library that code from datadump-gen stands on: the codecs of numbers and padding.
#ifndef DDGEN_SCALARS_HPP
#define DDGEN_SCALARS_HPP

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

#include "ddgen_stream.hpp"

namespace ddgen {

template <class T, std::endian kOrder>
struct Int {
  using View = T;
  using Value = T;
  static constexpr std::size_t kMinSize = sizeof(T);
  static constexpr bool kFixed = true;
  using Word = Int;  // what holds the number on the wire, and which bits of that
  static constexpr T kBits = static_cast<T>(~T{0});
  static constexpr bool kNative = kOrder == std::endian::native || sizeof(T) == 1;

  static T load(const std::byte* at) {
    T value;
    std::memcpy(&value, at, sizeof(T));
    return reordered(value);
  }
  static void store(std::byte* at, T value) {
    value = reordered(value);
    std::memcpy(at, &value, sizeof(T));
  }

  static bool validate(Reader& in) { return in.skip(kMinSize); }
  static T view(Cursor cursor) { return load(cursor.at); }
  static Cursor skip(Cursor cursor) { return cursor.after(kMinSize); }
  static T own(T value) { return value; }
  static bool write(Writer& out, T value) { return out.put<Int>(value); }

 private:
  static T reordered(T value) {
    if constexpr (kNative) return value;
    auto bytes = std::bit_cast<std::array<std::byte, sizeof(T)>>(value);
    std::reverse(bytes.begin(), bytes.end());
    return std::bit_cast<T>(bytes);
  }
};

using U8 = Int<std::uint8_t, std::endian::little>;
using U16 = Int<std::uint16_t, std::endian::little>;
using U32 = Int<std::uint32_t, std::endian::little>;
using U64 = Int<std::uint64_t, std::endian::little>;
using I8 = Int<std::int8_t, std::endian::little>;
using I16 = Int<std::int16_t, std::endian::little>;
using I32 = Int<std::int32_t, std::endian::little>;
using I64 = Int<std::int64_t, std::endian::little>;
using U16Be = Int<std::uint16_t, std::endian::big>;
using U32Be = Int<std::uint32_t, std::endian::big>;
using U64Be = Int<std::uint64_t, std::endian::big>;
using I16Be = Int<std::int16_t, std::endian::big>;
using I32Be = Int<std::int32_t, std::endian::big>;
using I64Be = Int<std::int64_t, std::endian::big>;

// Every pattern of bits is valid, and is written again as it was.
template <class T, class Bits>
struct Float : Bits {
  using View = T;
  using Value = T;
  static T view(Cursor cursor) { return std::bit_cast<T>(Bits::view(cursor)); }
  static T own(T value) { return value; }
  static bool write(Writer& out, T value) { return Bits::write(out, std::bit_cast<typename Bits::Value>(value)); }
};

using F32 = Float<float, U32>;
using F64 = Float<double, U64>;
using F32Be = Float<float, U32Be>;
using F64Be = Float<double, U64Be>;

// The number that a `fourcc` field holds for four characters.
[[nodiscard]] constexpr std::uint32_t fourcc(std::string_view code) {
  std::uint32_t value = 0;
  for (const char character : code) value = (value << 8) | static_cast<unsigned char>(character);
  return value;
}

// A bit field of the word that lies just behind the position; it takes no bytes of its own.
template <class Holder, unsigned kShift, unsigned kWidth, class T>
struct BitField {
  using Word = Holder;
  using View = T;
  using Value = T;
  static constexpr std::size_t kMinSize = 0;
  static constexpr std::uint64_t kMask = ~std::uint64_t{0} >> (64 - kWidth);
  static constexpr auto kBits = static_cast<typename Word::Value>(kMask << kShift);

  static Cursor start(Cursor behind) { return behind.before(Word::kMinSize); }
  static bool validate(Reader& /*in*/) { return true; }
  static T view(Cursor behind) { return static_cast<T>((std::uint64_t{Word::view(start(behind))} >> kShift) & kMask); }
  static bool write(Writer& out, T value) {
    return out.patch<Word>(out.position() - Word::kMinSize, value, kShift, kMask);
  }
};

// The same in two's complement.
template <class Holder, unsigned kShift, unsigned kWidth, class T>
struct SignedBitField : BitField<Holder, kShift, kWidth, std::uint64_t> {
  using Bits = BitField<Holder, kShift, kWidth, std::uint64_t>;
  using View = T;
  using Value = T;
  static constexpr std::uint64_t kSign = std::uint64_t{1} << (kWidth - 1);

  static T view(Cursor behind) { return static_cast<T>((Bits::view(behind) ^ kSign) - kSign); }
  static bool write(Writer& out, T value) {
    const Exact highest = kSign - 1;
    const Exact nearest = std::clamp(exact(value), exact(-1) - highest, highest);
    if (nearest == value) return Bits::write(out, static_cast<std::uint64_t>(value) & Bits::kMask);
    return out.fail({.kind = ErrorKind::does_not_fit, .found = value, .wanted = nearest},
                    out.position() - Holder::kMinSize);
  }
};

// Steps over a number and asks `problem_with` about it.
template <class Base, class Judge>
bool validate_number(Reader& in, const Judge& problem_with) {
  const Cursor at = in.cursor();
  if (!Base::validate(in)) return false;
  const std::optional<Problem> problem = problem_with(Base::view(at));
  if (!problem) return true;
  if constexpr (requires { Base::start(at); }) return in.fail(*problem, Base::start(at));
  return in.fail(*problem, at);
}

// `kBounds` are pairs of lowest and highest allowed value.
template <class Base, typename Base::Value... kBounds>
struct In : Base {
  static bool validate(Reader& in) {
    return validate_number<Base>(in, [](Exact value) -> std::optional<Problem> {
      static constexpr std::array<Exact, sizeof...(kBounds)> kPairs{kBounds...};
      for (std::size_t i = 0; i < kPairs.size(); i += 2) {
        if (kPairs[i] <= value && value <= kPairs[i + 1]) return std::nullopt;
      }
      return Problem{.kind = ErrorKind::out_of_range, .found = value, .bounds = kPairs};
    });
  }
};

template <class Base, typename Base::Value kValue>
struct Constant : Base {
  static bool validate(Reader& in) {
    return validate_number<Base>(in, [](Exact value) -> std::optional<Problem> {
      if (value == kValue) return std::nullopt;
      return Problem{.kind = ErrorKind::wrong_constant, .found = value, .wanted = kValue};
    });
  }
  static void write(Writer& out) { Base::write(out, kValue); }
};

// A number seen as a bool or as an open enum.
template <class T, class Base>
struct As : Base {
  using View = T;
  using Value = T;
  static T view(Cursor cursor) { return static_cast<T>(Base::view(cursor)); }
  static T own(T value) { return value; }
  static bool write(Writer& out, T value) { return Base::write(out, static_cast<typename Base::Value>(value)); }
};

using Bool = As<bool, In<U8, 0, 1>>;

template <class E, class Base>
struct ClosedEnum : As<E, Base> {
  static bool validate(Reader& in) {
    return validate_number<Base>(in, [](typename Base::Value value) -> std::optional<Problem> {
      if (is_known(static_cast<E>(value))) return std::nullopt;
      return Problem{.kind = ErrorKind::unknown_enum, .found = value, .subject = type_name(E{})};
    });
  }
};

// Writes one number into the word at `offset`, unless it breaks its own rule. The word's other bits stay.
template <class Codec>
Result<Done> set(std::span<std::byte> bytes, std::size_t offset, const char* name, typename Codec::Value value) {
  using Word = typename Codec::Word;
  constexpr std::size_t kBefore = Word::kMinSize - Codec::kMinSize;  // a bit field stands behind its word
  Error error;
  if (!Reader(Cursor::over(bytes), error).need(offset + Word::kMinSize)) return error;

  std::array<std::byte, Word::kMinSize> alone{};
  Writer out(alone, error);
  out.zeros(kBefore);
  if (!out.field<Codec>(name, value) ||
      !Reader(Cursor::over(alone).after(kBefore), error).template field<Codec>(name)) {
    error.move_by(offset);
    return error;
  }
  std::byte* const at = bytes.data() + offset;
  Word::store(at, static_cast<typename Word::Value>((Word::load(at) & ~Codec::kBits) | Word::load(alone.data())));
  return Done{};
}

template <class Rows, class E>
[[nodiscard]] constexpr bool has_row(const Rows& rows, E value) {
  return std::any_of(rows.begin(), rows.end(), [value](const auto& row) { return row.value == value; });
}

// The value of a generated enum that has this name.
template <class E>
[[nodiscard]] constexpr std::optional<E> from_name(std::string_view text) {
  for (const auto& row : rows_of(E{})) {
    if (row.name == text) return row.value;
  }
  return std::nullopt;
}

// Padding is written as zeros and never looked at.
template <std::size_t kSize>
struct Reserved {
  static bool validate(Reader& in) { return in.skip(kSize); }
  static Cursor skip(Cursor cursor) { return cursor.after(kSize); }
  static void write(Writer& out) { out.zeros(kSize); }
};

template <std::size_t kBoundary>
struct Align {
  static std::size_t gap(std::size_t offset) { return (kBoundary - offset % kBoundary) % kBoundary; }
  static bool validate(Reader& in) { return in.skip(gap(in.cursor().offset())); }
  static Cursor skip(Cursor cursor) { return cursor.after(gap(cursor.offset())); }
  static void write(Writer& out) { out.zeros(gap(out.position())); }
};

// A C function that is looked up by name.
template <class Signature>
struct Symbol {
  using Type = Signature;
  const char* name;
};

}  // namespace ddgen

#endif  // DDGEN_SCALARS_HPP
