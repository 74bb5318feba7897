// The library that code from datadump-gen stands on. This file adds runs of tagged frames, and unions.
// Guards, not #pragma once: every output directory has a copy, and one program may include several.
#ifndef DDGEN_HPP
#define DDGEN_HPP

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "ddgen_error.hpp"
#include "ddgen_scalars.hpp"
#include "ddgen_sequences.hpp"
#include "ddgen_stream.hpp"

namespace ddgen {

// A string literal as a template argument.
template <std::size_t kSize>
struct Name {
  constexpr Name(const char (&literal)[kSize]) { std::copy_n(literal, kSize, text.begin()); }  // NOLINT
  std::array<char, kSize> text{};
};

inline constexpr unsigned kRequired = 1;
inline constexpr unsigned kMany = 2;
inline constexpr unsigned kFirst = 4;
inline constexpr unsigned kLast = 8;
inline constexpr unsigned kRefused = 16;

enum class Unknown : std::uint8_t { skip, keep, refuse };

// The flags of a frame that has only a tag and a value.
struct NoFlags {
  bool operator==(const NoFlags&) const = default;
};

// The values of every frame with one tag, in order.
template <class Tag>
class Occurrences {
  using Frames = List<typename Tag::Frame>;

 public:
  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = typename Tag::Codec::View;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = value_type;

    Iterator() = default;
    explicit Iterator(typename Frames::Iterator from) : at_(Tag::seek(from)) {}
    value_type operator*() const { return Tag::view_at(at_.cursor()); }
    Iterator& operator++() { return *this = Iterator(++at_); }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    bool operator==(const Iterator&) const = default;

   private:
    typename Frames::Iterator at_;
  };

  explicit Occurrences(Frames frames) : frames_(frames) {}
  [[nodiscard]] Iterator begin() const { return Iterator(frames_.begin()); }
  [[nodiscard]] Iterator end() const { return {}; }
  [[nodiscard]] bool empty() const { return begin() == end(); }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(std::distance(begin(), end())); }

 private:
  Frames frames_;
};

// One known tag of a run. An object is one occurrence of it, in a run that keeps its frames in order.
// A frame's codec adds TagNumber, flags_type, flags_of(View), value_at(Cursor) and write_frame(Writer&, tag, flags,
// body) to the usual members.
template <class FrameCodec, typename FrameCodec::TagNumber kTagNumber, Name kName, class ValueCodec,
          unsigned kRules = 0, typename FrameCodec::flags_type kFlags = typename FrameCodec::flags_type{}>
struct Tag {
  using Frame = FrameCodec;
  using Codec = ValueCodec;
  using Frames = List<Frame>;
  using Value = typename Codec::Value;
  static constexpr auto kNumber = kTagNumber;

  Value value{};
  [[no_unique_address]] typename Frame::flags_type flags = kFlags;
  bool operator==(const Tag&) const = default;

  static constexpr const char* name() { return kName.text.data(); }
  static constexpr bool is(unsigned rule) { return (kRules & rule) != 0; }

  static typename Frames::Iterator seek(typename Frames::Iterator at) {
    while (at != typename Frames::Iterator() && (*at).tag() != kNumber) ++at;
    return at;
  }
  static typename Codec::View view_at(Cursor frame) { return Codec::view(Frame::value_at(frame)); }

  static std::optional<typename Codec::View> find(Frames frames) {
    const auto at = seek(frames.begin());
    if (at == frames.end()) return std::nullopt;
    return view_at(at.cursor());
  }
  // For a required tag.
  static typename Codec::View get(Frames frames) { return view_at(seek(frames.begin()).cursor()); }
  static typename Codec::View get_or_empty(Frames frames) { return find(frames).value_or(typename Codec::View()); }
  // The whole frame, or nothing.
  static Bytes raw(Frames frames) {
    const auto at = seek(frames.begin());
    return at == frames.end() ? Bytes() : (*at).raw();
  }

  // The member of the owning struct: a value, an optional one, or a vector.
  static auto own(Frames frames) {
    if constexpr (is(kMany)) {
      std::vector<Value> values;
      for (const auto view : Occurrences<Tag>(frames)) values.push_back(Codec::own(view));
      return values;
    } else if constexpr (is(kRequired)) {
      return Codec::own(get(frames));
    } else {
      const auto view = find(frames);
      return view ? std::optional<Value>(Codec::own(*view)) : std::nullopt;
    }
  }

  static bool write_frame(Writer& out, const Value& one, typename Frame::flags_type own_flags = kFlags) {
    return Frame::write_frame(out, kNumber, own_flags, [&] { return Codec::write(out, one); });
  }

  template <class Member>
  static bool write(Writer& out, const Member& member) {
    if constexpr (is(kMany)) {
      for (std::size_t index = 0; index < member.size(); ++index) {
        if (!write_frame(out, member[index])) return out.within_item(index) || out.within(name());
      }
      return true;
    } else if constexpr (is(kRequired)) {
      return write_frame(out, member) || out.within(name());
    } else {
      return !member || write_frame(out, *member) || out.within(name());
    }
  }

  // The demands of a `when` rule, on a run that is otherwise valid.
  static bool require(const Reader& in, Frames frames) {
    return seek(frames.begin()) != frames.end() || fail(in, {.kind = ErrorKind::missing_tag}, frames.cursor_at(0));
  }
  static bool refuse(const Reader& in, Frames frames) {
    const auto at = seek(frames.begin());
    return at == frames.end() || fail(in, {.kind = ErrorKind::refused_tag}, at.cursor());
  }
  static bool require_nonempty(const Reader& in, Frames frames) {
    const auto at = seek(frames.begin());
    return at == frames.end() || !view_at(at.cursor()).empty() ||
           fail(in, {.kind = ErrorKind::empty}, Frame::value_at(at.cursor()));
  }

  static bool fail(const Reader& in, const Problem& problem, Cursor at) {
    return in.fail(problem, at) || in.within(name());
  }
};

// Frames back to back. `Value` lists them in order; it is used only where unknown tags are kept.
template <class Frame, Unknown kUnknown, class... Tags>
class Run : public Greedy {
 public:
  using View = List<Frame>;
  using Entry = std::variant<Tags..., typename Frame::Value>;
  using Value = std::vector<Entry>;

  static bool validate(Reader& in) {
    const Cursor start = in.cursor();
    Progress progress;
    for (; in.remaining() > 0; ++progress.frames) {
      const Cursor frame = in.cursor();
      if (!Frame::validate(in)) return in.within_item(progress.frames) || in.within("frame");
      if (!validate_frame(in, frame, progress, std::index_sequence_for<Tags...>())) return false;
    }
    std::size_t index = 0;
    return ((progress.counts[index++] > 0 || !Tags::is(kRequired) ||
             Tags::fail(in, {.kind = ErrorKind::missing_tag}, start)) &&
            ...);
  }

  static View view(Cursor cursor) { return {cursor, View::kToTheEnd}; }

  static Value own(View frames) {
    Value entries;
    for (auto at = frames.begin(); at != frames.end(); ++at) {
      const auto number = (*at).tag();
      const bool known =
          ((number == Tags::kNumber &&
            (entries.push_back(Tags{Tags::Codec::own(Tags::view_at(at.cursor())), Frame::flags_of(*at)}), true)) ||
           ...);
      if (!known) entries.push_back(Frame::own(*at));
    }
    return entries;
  }

  static bool write(Writer& out, const Value& entries) {
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const auto write_entry = [&]<class Kind>(const Kind& entry) {
        if constexpr (std::is_same_v<Kind, typename Frame::Value>) {
          return Frame::write(out, entry) || out.within_item(index) || out.within("frame");
        } else {
          return Kind::write_frame(out, entry.value, entry.flags) || out.within(Kind::name());
        }
      };
      if (!std::visit(write_entry, entries[index])) return false;
    }
    return true;
  }

 private:
  struct Progress {
    std::size_t frames = 0;
    std::array<std::size_t, sizeof...(Tags)> counts{};
  };

  template <std::size_t... kIndexes>
  static bool validate_frame(const Reader& in, Cursor frame, Progress& progress, std::index_sequence<kIndexes...>) {
    const auto number = Frame::view(frame).tag();
    bool valid = false;
    const bool known = ((number == Tags::kNumber &&
                         (valid = validate_tag<Tags>(in, frame, progress.frames, progress.counts[kIndexes]++), true)) ||
                        ...);
    if (known) return valid;
    return kUnknown != Unknown::refuse || in.fail({.kind = ErrorKind::unknown_tag, .found = number}, frame) ||
           in.within_item(progress.frames) || in.within("frame");
  }

  template <class Known>
  static bool validate_tag(const Reader& in, Cursor frame, std::size_t frames_before, std::size_t occurrence) {
    if (Known::is(kRefused)) return Known::fail(in, {.kind = ErrorKind::refused_tag}, frame);
    if (!Known::is(kMany) && occurrence > 0) return Known::fail(in, {.kind = ErrorKind::duplicate_tag}, frame);
    if (Known::is(kFirst) && frames_before > 0) {
      return Known::fail(in, {.kind = ErrorKind::misplaced_tag, .subject = "first"}, frame);
    }
    if (Known::is(kLast) && in.remaining() > 0) {
      return Known::fail(in, {.kind = ErrorKind::misplaced_tag, .subject = "last"}, frame);
    }
    return in.fills<typename Known::Codec>(Frame::value_at(frame)) ||
           (Known::is(kMany) && in.within_item(occurrence)) || in.within(Known::name());
  }
};

// One alternative of a union. `kBounds` are pairs of lowest and highest value that select it; without any, all do.
template <Name kName, class ValueCodec, auto... kBounds>
struct Alternative {
  using Codec = ValueCodec;
  static constexpr const char* name() { return kName.text.data(); }
  static constexpr bool accepts(Exact selector) {
    constexpr std::array<Exact, sizeof...(kBounds)> kPairs{exact(kBounds)...};
    for (std::size_t i = 0; i != kPairs.size(); i += 2) {
      if (kPairs[i] <= selector && selector <= kPairs[i + 1]) return true;
    }
    return kPairs.empty();
  }
};

// The first alternative that accepts the selector. Unlike other codecs it needs that number, which its struct passes.
template <class... Alternatives>
class Union {
 public:
  using View = std::variant<typename Alternatives::Codec::View...>;
  using Value = std::variant<typename Alternatives::Codec::Value...>;

  // `length` is that of an earlier field, if one gives it.
  template <class... Length>
  static bool validate(Reader& in, const char* name, Exact selector, Length... length) {
    const std::size_t chosen = choose(selector);
    if (chosen == kCount) {
      return in.fail({.kind = ErrorKind::no_alternative, .found = selector}, in.cursor()) || in.within(name);
    }
    return with(chosen, [&]<class One>(auto, One) { return in.field<typename One::Codec>(One::name(), length...); });
  }
  static View view(Cursor cursor, Exact selector) {
    return with(choose(selector),
                [&]<class One>(auto index, One) { return View(std::in_place_index<index>, One::Codec::view(cursor)); });
  }
  static Cursor skip(Cursor cursor, Exact selector) {
    return with(choose(selector), [&]<class One>(auto, One) { return One::Codec::skip(cursor); });
  }
  static Value own(const View& view) {
    return with(view.index(), [&]<class One>(auto index, One) {
      return Value(std::in_place_index<index>, One::Codec::own(*std::get_if<index>(&view)));
    });
  }
  static bool write(Writer& out, const Value& value, Exact selector) {
    return with(value.index(), [&]<class One>(auto index, One) {
      if (choose(selector) == index) return out.field<typename One::Codec>(One::name(), *std::get_if<index>(&value));
      return out.fail({.kind = ErrorKind::wrong_alternative, .found = selector}, out.position()) ||
             out.within(One::name());
    });
  }

 private:
  static constexpr std::size_t kCount = sizeof...(Alternatives);

  // kCount if none accepts it.
  static std::size_t choose(Exact selector) {
    std::size_t index = 0;
    static_cast<void>(((Alternatives::accepts(selector) || (++index, false)) || ...));
    return index;
  }

  // Calls `use` with the index as a constant, and that alternative.
  template <std::size_t kIndex = 0, class Use>
  static auto with(std::size_t index, const Use& use) {
    if constexpr (kIndex + 1 < kCount) {
      if (index != kIndex) return with<kIndex + 1>(index, use);
    }
    return use(std::integral_constant<std::size_t, kIndex>(),
               std::variant_alternative_t<kIndex, std::variant<Alternatives...>>());
  }
};

template <std::size_t kIndex, class Variant>
std::optional<std::variant_alternative_t<kIndex, Variant>> alternative(const Variant& variant) {
  if (const auto* held = std::get_if<kIndex>(&variant)) return *held;
  return std::nullopt;
}

}  // namespace ddgen

#endif  // DDGEN_HPP
