// Part of the library that code from datadump-gen stands on: the codecs of strings and lists.
#ifndef DDGEN_SEQUENCES_HPP
#define DDGEN_SEQUENCES_HPP

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ddgen_scalars.hpp"

namespace ddgen {

// Takes all that is left of its container.
struct Greedy {
  static constexpr std::size_t kMinSize = 0;
  static constexpr bool kFixed = false;
  static bool validate(Reader& in) { return in.skip(in.remaining()); }
  static Cursor skip(Cursor cursor) { return cursor.after(cursor.remaining()); }
};

struct Blob : Greedy {
  using View = Bytes;
  using Value = Buffer;
  static View view(Cursor cursor) { return cursor.rest(); }
  static Value own(View bytes) { return {bytes.begin(), bytes.end()}; }
  static bool write(Writer& out, const Value& bytes) { return out.append(bytes); }
};

// Any bytes: nothing says that they are UTF-8, or free of NUL.
struct String : Greedy {
  using View = std::string_view;
  using Value = std::string;
  static View view(Cursor cursor) { return {reinterpret_cast<const char*>(cursor.at), cursor.remaining()}; }
  static Value own(View text) { return Value(text); }
  static bool write(Writer& out, const Value& text) { return out.append(std::as_bytes(std::span(text))); }
};

// Text up to its NUL.
struct CString {
  using View = std::string_view;
  using Value = std::string;
  static constexpr std::size_t kMinSize = 1;
  static constexpr bool kFixed = false;

  static bool validate(Reader& in) { return in.skip(view(in.cursor()).size() + 1); }
  static View view(Cursor cursor) {
    const View rest = String::view(cursor);
    return rest.substr(0, rest.find('\0'));
  }
  static Cursor skip(Cursor cursor) { return cursor.after(view(cursor).size() + 1); }
  static Value own(View text) { return Value(text); }
  static bool write(Writer& out, const Value& text) { return write_padded(out, text, text.size() + 1); }

 protected:
  static bool write_padded(Writer& out, const Value& text, std::size_t size) {
    const std::size_t at = out.position();
    if (text.size() > size)
      return out.fail({.kind = ErrorKind::does_not_fit, .found = text.size(), .wanted = size}, at);
    if (text.find('\0') != Value::npos) return out.fail({.kind = ErrorKind::inner_nul}, at);
    String::write(out, text);
    out.zeros(size - text.size());
    return true;
  }
};

// Text in `kSize` bytes, up to a NUL if it does not fill them. What follows the NUL is never looked at.
template <std::size_t kSize>
struct PaddedString : CString {
  static constexpr std::size_t kMinSize = kSize;
  static constexpr bool kFixed = true;

  static bool validate(Reader& in) { return in.skip(kSize); }
  static View view(Cursor cursor) { return CString::view(cursor.first(kSize)); }
  static Cursor skip(Cursor cursor) { return cursor.after(kSize); }
  static bool write(Writer& out, const Value& text) { return write_padded(out, text, kSize); }
};

// A forward range over validated items. It and its iterators borrow the message, not each other.
template <class Item>
class List {
 public:
  static constexpr std::size_t kToTheEnd = SIZE_MAX;

  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using iterator_concept = std::forward_iterator_tag;
    using value_type = typename Item::View;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = value_type;

    Iterator() = default;
    Iterator(Cursor cursor, std::size_t left) : cursor_(cursor), left_(left) {}

    value_type operator*() const { return Item::view(cursor_); }
    Iterator& operator++() { return *this = Iterator(Item::skip(cursor_), left_ - 1); }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    bool operator==(const Iterator& other) const {
      return done() || other.done() ? done() == other.done() : cursor_.at == other.cursor_.at;
    }
    [[nodiscard]] Cursor cursor() const { return cursor_; }

   private:
    [[nodiscard]] bool done() const { return left_ == 0 || cursor_.remaining() == 0; }  // no item is empty

    Cursor cursor_;
    std::size_t left_ = 0;
  };

  List() = default;
  List(Cursor cursor, std::size_t count) : cursor_(cursor), count_(count) {}

  [[nodiscard]] Iterator begin() const { return {cursor_, count_}; }
  [[nodiscard]] Iterator end() const { return {}; }
  [[nodiscard]] bool empty() const { return begin() == end(); }

  // Walks the list if it has neither a count nor items of one size.
  [[nodiscard]] std::size_t size() const {
    if (count_ != kToTheEnd) return count_;
    if constexpr (Item::kFixed) return cursor_.remaining() / Item::kMinSize;
    return static_cast<std::size_t>(std::distance(begin(), end()));
  }

  // Walks the list unless its items have one size.
  typename Item::View operator[](std::size_t index) const {
    assert(index < size());
    return Item::view(cursor_at(index));
  }

  [[nodiscard]] Cursor cursor_at(std::size_t index) const {
    if constexpr (Item::kFixed) return cursor_.after(index * Item::kMinSize);
    Cursor cursor = cursor_;
    for (; index > 0; --index) cursor = Item::skip(cursor);
    return cursor;
  }

  [[nodiscard]] std::vector<typename Item::Value> to_vector() const {
    std::vector<typename Item::Value> values;
    values.reserve(size());
    for (const auto item : *this) values.push_back(Item::own(item));
    return values;
  }

 private:
  Cursor cursor_;
  std::size_t count_ = 0;
};

// Numbers without a rule: a list of them is checked by its size alone.
template <class Codec>
inline constexpr bool kIsPlain = false;
template <class T, std::endian kOrder>
inline constexpr bool kIsPlain<Int<T, kOrder>> = true;
template <class T, class Bits>
inline constexpr bool kIsPlain<Float<T, Bits>> = true;

template <class Item>
bool validate_items(Reader& in, std::size_t count) {
  std::size_t index = 0;
  if constexpr (kIsPlain<Item>) {
    index = std::min(count, in.remaining() / Item::kMinSize);
    if (!in.skip(index * Item::kMinSize)) return false;
  }
  for (; count == List<Item>::kToTheEnd ? in.remaining() > 0 : index < count; ++index) {
    if (!Item::validate(in)) return in.within_item(index);
  }
  return true;
}

template <class Item, class Values>
bool write_items(Writer& out, const Values& values) {
  std::size_t index = 0;
  for (const auto& value : values) {
    if (!Item::write(out, value)) return out.within_item(index);
    ++index;
  }
  return true;
}

template <class Item>
struct Repeated : Greedy {
  using View = List<Item>;
  using Value = std::vector<typename Item::Value>;
  static bool validate(Reader& in) { return validate_items<Item>(in, View::kToTheEnd); }
  static View view(Cursor cursor) { return {cursor, View::kToTheEnd}; }
  static Value own(View list) { return list.to_vector(); }
  static bool write(Writer& out, const Value& values) { return write_items<Item>(out, values); }
};

// As many items as an earlier field says. Unlike other codecs it needs that number, which its struct passes.
template <class Item>
struct CountedApart {
  using View = List<Item>;
  using Value = std::vector<typename Item::Value>;

  static bool validate(Reader& in, Exact count) { return validate(in, static_cast<std::uint64_t>(count), in.cursor()); }
  static bool validate(Reader& in, std::uint64_t count, Cursor blamed) {
    if (exact(count) * Item::kMinSize > in.remaining()) {
      return in.fail({.kind = ErrorKind::count_too_large, .found = in.remaining(), .wanted = count}, blamed);
    }
    return validate_items<Item>(in, static_cast<std::size_t>(count));
  }
  static View view(Cursor cursor, Exact count) { return {cursor, static_cast<std::size_t>(count)}; }
  static Cursor skip(Cursor cursor, Exact count) {
    return view(cursor, count).cursor_at(static_cast<std::size_t>(count));
  }
  static Value own(View list) { return list.to_vector(); }
  static bool write(Writer& out, const Value& values) { return write_items<Item>(out, values); }
};

template <class Count, class Item>
struct Counted {
  using View = List<Item>;
  using Value = std::vector<typename Item::Value>;
  static constexpr std::size_t kMinSize = Count::kMinSize;
  static constexpr bool kFixed = false;

  static bool validate(Reader& in) {
    const Cursor at = in.cursor();
    return Count::validate(in) && CountedApart<Item>::validate(in, Count::view(at), at);
  }
  static View view(Cursor cursor) { return {Count::skip(cursor), static_cast<std::size_t>(Count::view(cursor))}; }
  static Cursor skip(Cursor cursor) { return view(cursor).cursor_at(view(cursor).size()); }
  static Value own(View list) { return list.to_vector(); }
  static bool write(Writer& out, const Value& values) {
    return out.patch<Count>(out.zeros(kMinSize), values.size()) && write_items<Item>(out, values);
  }
};

template <std::size_t kCount, class Item>
struct Array {
  using View = List<Item>;
  using Value = std::array<typename Item::Value, kCount>;
  static constexpr std::size_t kMinSize = kCount * Item::kMinSize;
  static constexpr bool kFixed = Item::kFixed;

  static bool validate(Reader& in) { return validate_items<Item>(in, kCount); }
  static View view(Cursor cursor) { return {cursor, kCount}; }
  static Cursor skip(Cursor cursor) { return view(cursor).cursor_at(kCount); }
  static Value own(View list) {
    Value values{};
    std::transform(list.begin(), list.end(), values.begin(), Item::own);
    return values;
  }
  static bool write(Writer& out, const Value& values) { return write_items<Item>(out, values); }
};

// Room for `kCapacity` items. The struct's count, whose range stays within that, says how many are used;
// the others are written as zeros and never looked at.
template <std::size_t kCapacity, class Item>
struct Upto {
  using View = List<Item>;
  using Value = std::vector<typename Item::Value>;
  static constexpr std::size_t kMinSize = kCapacity * Item::kMinSize;

  static bool validate(Reader& in, View used) {
    return in.need(kMinSize) && validate_items<Item>(in, used.size()) && in.skip(spare(used.size()));
  }
  static View view(Cursor cursor, Exact count) { return {cursor, static_cast<std::size_t>(count)}; }
  static Cursor skip(Cursor cursor) { return cursor.after(kMinSize); }
  static Value own(View list) { return list.to_vector(); }
  static bool write(Writer& out, const Value& values) {
    if (!write_items<Item>(out, values)) return false;
    out.zeros(spare(values.size()));
    return true;
  }

 private:
  static std::size_t spare(std::size_t count) { return (kCapacity - count) * Item::kMinSize; }
};

template <class Length, class Inner>
struct Sized {
  using View = typename Inner::View;
  using Value = typename Inner::Value;
  static constexpr std::size_t kMinSize = Length::kMinSize;
  static constexpr bool kFixed = false;

  static Cursor content(Cursor cursor) { return Length::skip(cursor).first(Length::view(cursor)); }
  static bool validate(Reader& in) {
    const Cursor at = in.cursor();
    return Length::validate(in) && in.bounded<Inner>(Length::view(at), at);
  }
  static View view(Cursor cursor) { return Inner::view(content(cursor)); }
  static Cursor skip(Cursor cursor) { return cursor.after(kMinSize + Length::view(cursor)); }
  static Value own(View view) { return Inner::own(view); }
  static bool write(Writer& out, const Value& value) {
    return out.sized<Length>([&] { return Inner::write(out, value); });
  }
};

template <class Inner>
struct NonEmpty : Inner {
  static bool validate(Reader& in) {
    const Cursor at = in.cursor();
    return Inner::validate(in) && (!Inner::view(at).empty() || in.fail({.kind = ErrorKind::empty}, at));
  }
};

}  // namespace ddgen

#endif  // DDGEN_SEQUENCES_HPP
