// Turns a kernel's format and arguments into text. The format is data: no C library function ever sees it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "runtime/support/bytes.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::ring {

// A width or precision above this is not acted on.
inline constexpr int kMaxFieldWidth = 4096;

// A format and its untyped 8-byte arguments, inside a record.
class Message {
 public:
  // `bytes` are a PrintText.
  static Result<Message> parse(Bytes bytes);

  // Appends what C would print, with the host's habits: integers have 64 bits unless `h` or `hh` narrows them,
  // a null pointer is `0`, and `%F` is `%f`. A conversion that is unknown or has no argument stands as written.
  // Fails, and appends nothing, if a string lies outside the record.
  Outcome append_to(std::string& text) const;

 private:
  Message(Bytes bytes, std::size_t slots_end, std::string_view format)
      : bytes_(bytes), slots_end_(slots_end), format_(format) {}

  Bytes bytes_;
  std::size_t slots_end_;
  std::string_view format_;
};

// As `%f`, but a NaN has no sign.
void append_fixed(std::string& text, double value);

}  // namespace datadump::ring
