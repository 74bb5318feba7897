// Part of the library that code from datadump-gen stands on: what a refusal says.
#ifndef DDGEN_ERROR_HPP
#define DDGEN_ERROR_HPP

#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#ifndef __SIZEOF_INT128__
#include "ddgen_exact.hpp"
#endif

namespace ddgen {

// Holds every value of every wire integer, so that rules are checked without wrapping.
#ifdef __SIZEOF_INT128__
__extension__ using Exact = __int128;
#else
using Exact = Int128;
#endif

enum class ErrorKind : std::uint8_t {
  truncated,        // the bytes end inside a part of fixed size
  overrun,          // a length reaches past its container
  count_too_large,  // a count promises more items than the bytes could hold
  trailing_bytes,   // a value does not fill its container
  wrong_constant,
  wrong_checksum,
  out_of_range,
  unknown_enum,
  empty,
  check_failed,
  duplicate_tag,
  missing_tag,
  refused_tag,
  unknown_tag,
  misplaced_tag,  // a tag that must be first or last is not
  long_varint,    // this and the next four: protobuf only
  invalid_key,    // field number 0 or above 2^29 - 1, an undefined wire type, or the end of a group that is not open
  not_utf8,
  too_deep,
  memory_limit,
  does_not_fit,       // encoding only: a length, count or bit field is too large for its place
  unequal_counts,     // encoding only: lists that share a count differ in length
  inner_nul,          // encoding only: a C string holds a NUL
  no_room,            // encoding only: the caller's buffer is too small
  no_alternative,     // the selector of a union chooses none
  wrong_alternative,  // encoding only: a union holds another alternative than its selector chooses
  wrong_copy,         // a field differs from the one that it repeats
  uneven_length,      // encoding only: a value does not fill a whole number of its length's units
};

[[nodiscard]] constexpr std::string_view name(ErrorKind kind) {
  constexpr std::array kNames{
      "truncated",      "overrun",           "count_too_large", "trailing_bytes", "wrong_constant", "wrong_checksum",
      "out_of_range",   "unknown_enum",      "empty",           "check_failed",   "duplicate_tag",  "missing_tag",
      "refused_tag",    "unknown_tag",       "misplaced_tag",   "long_varint",    "invalid_key",    "not_utf8",
      "too_deep",       "memory_limit",      "does_not_fit",    "unequal_counts", "inner_nul",      "no_room",
      "no_alternative", "wrong_alternative", "wrong_copy",      "uneven_length"};
  static_assert(kNames.size() == static_cast<std::size_t>(ErrorKind::uneven_length) + 1);
  return kNames[static_cast<std::size_t>(kind)];
}

// What is wrong, apart from where. `subject` and `bounds` refer to static storage.
struct Problem {
  ErrorKind kind = ErrorKind::truncated;
  Exact found = 0;
  Exact wanted = 0;
  std::string_view subject = {};       // the name of an enum, a check or a field
  std::span<const Exact> bounds = {};  // pairs of lowest and highest allowed value
};

// The first rule that a message breaks. Filling one in allocates nothing; only the texts do.
class Error {
 public:
  static constexpr std::size_t kMaxDepth = 24;

  [[nodiscard]] ErrorKind kind() const { return problem_.kind; }
  // Counted from the first byte of the message.
  [[nodiscard]] std::size_t offset() const { return offset_; }

  // Such as "ops[3].inputs[0].size". Empty if the fault is in the message as a whole.
  [[nodiscard]] std::string path() const {
    std::string text;
    for (std::size_t level = depth_; level-- > 0;) {
      const Step& step = steps_[level];
      if (step.name == nullptr) {
        text.append("[").append(std::to_string(step.index)).append("]");
      } else {
        text.append(text.empty() ? "" : ".").append(step.name);
      }
    }
    return text;
  }

  // Such as "items[3].colour at byte 412: 9 is not a Colour".
  [[nodiscard]] std::string message() const {
    return path().append(depth_ == 0 ? "at byte " : " at byte ").append(std::to_string(offset_)) + ": " + reason();
  }

  // A failing codec calls set(); its callers then add their step of the path, innermost first.
  [[gnu::cold, gnu::noinline]] void set(const Problem& problem, std::size_t offset) {
    problem_ = problem;
    offset_ = offset;
  }
  void move_by(std::size_t bytes) { offset_ += bytes; }
  [[gnu::cold, gnu::noinline]] void add_step(const char* name, std::size_t index) {
    assert(depth_ < kMaxDepth);  // the generator refuses schemas that nest deeper
    steps_[depth_++] = {name, index};
  }

 private:
  struct Step {
    const char* name;  // null for an index
    std::size_t index;
  };

  static std::string decimal(Exact value) {
    return value < 0 ? std::to_string(static_cast<std::int64_t>(value))
                     : std::to_string(static_cast<std::uint64_t>(value));
  }

  // Large constants are recognised by their bits.
  static std::string pattern(Exact value) {
    if (value <= 0xFFFF) return decimal(value);
    std::string digits;
    for (auto left = static_cast<std::uint64_t>(value); left != 0; left /= 16) digits += "0123456789ABCDEF"[left % 16];
    return std::string("0x").append(digits.rbegin(), digits.rend());
  }

  [[nodiscard]] std::string intervals() const {
    std::string text;
    for (std::size_t i = 0; i < problem_.bounds.size(); i += 2) {
      text.append(i == 0 ? "" : "|").append(decimal(problem_.bounds[i]));
      if (problem_.bounds[i + 1] != problem_.bounds[i]) text.append("..").append(decimal(problem_.bounds[i + 1]));
    }
    return text;
  }

  [[nodiscard]] std::string reason() const {
    const std::string found = decimal(problem_.found);
    const std::string wanted = decimal(problem_.wanted);
    const std::string subject(problem_.subject);
    switch (problem_.kind) {
      case ErrorKind::truncated:
      case ErrorKind::no_room: return "needs " + wanted + " bytes but has " + found;
      case ErrorKind::overrun: return "length " + wanted + " exceeds the " + found + " bytes that remain";
      case ErrorKind::count_too_large: return "count " + wanted + " cannot fit in the " + found + " bytes that remain";
      case ErrorKind::trailing_bytes: return found + (problem_.found == 1 ? " byte is" : " bytes are") + " left over";
      case ErrorKind::wrong_constant:
      case ErrorKind::wrong_copy:
      case ErrorKind::wrong_checksum: return pattern(problem_.found) + " should be " + pattern(problem_.wanted);
      case ErrorKind::out_of_range: return found + " is not in " + intervals();
      case ErrorKind::unknown_enum:
        return found + (subject.find_first_of("AEIO") == 0 ? " is not an " : " is not a ") + subject;
      case ErrorKind::empty: return "must not be empty";
      case ErrorKind::check_failed: return "check " + subject + " fails";
      case ErrorKind::duplicate_tag: return "the tag occurs a second time";
      case ErrorKind::missing_tag: return "a required tag is missing";
      case ErrorKind::refused_tag: return "the tag is not allowed here";
      case ErrorKind::unknown_tag: return "tag " + pattern(problem_.found) + " is unknown";
      case ErrorKind::misplaced_tag: return "the tag must come " + subject;
      case ErrorKind::long_varint: return "a varint is longer than 10 bytes";
      case ErrorKind::invalid_key: return "field " + found + " with wire type " + wanted + " is not valid here";
      case ErrorKind::not_utf8: return "the text is not UTF-8";
      case ErrorKind::too_deep: return "groups are nested more than " + wanted + " deep";
      case ErrorKind::memory_limit: return "the message needs more than its limit of " + wanted + " bytes of memory";
      case ErrorKind::does_not_fit:
        return found + (problem_.found < problem_.wanted ? " is below" : " is above") + " the limit of " + wanted;
      case ErrorKind::uneven_length: return "a length of " + found + " is not a multiple of " + wanted;
      case ErrorKind::unequal_counts: return "has a length of " + found + ", but " + subject + " of " + wanted;
      case ErrorKind::inner_nul: return "a NUL would end the text early";
      case ErrorKind::no_alternative: return found + " selects no alternative";
      case ErrorKind::wrong_alternative: return found + " does not select this alternative";
    }
    return {};
  }

  Problem problem_;
  std::size_t offset_ = 0;
  std::size_t depth_ = 0;
  std::array<Step, kMaxDepth> steps_{};
};

// The value of a Result that has no other.
struct Done {};

// A value or the Error that prevented it. Asking for the one that is not there is a bug in the caller.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}  // NOLINT(google-explicit-constructor)
  Result(const Error& error) : state_(std::in_place_index<1>, error) {}  // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return state_.index() == 0; }
  const T& operator*() const& { return std::get<0>(state_); }
  T operator*() && { return std::get<0>(std::move(state_)); }
  const T* operator->() const { return &std::get<0>(state_); }
  [[nodiscard]] const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

}  // namespace ddgen

#endif  // DDGEN_ERROR_HPP
