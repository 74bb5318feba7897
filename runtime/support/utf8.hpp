// Turns the bytes of a text file into text. Only UTF-8 is read, and no other encoding is guessed.
#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/support/outcome.hpp"

namespace datadump {

// The views point into the argument. Each failure says "UTF-8", and does not name the file.

// `bytes` without a byte order mark. Fails unless they are UTF-8 without NUL.
Result<std::string_view> utf8_text(std::string_view bytes);

// The same for text that may hold file names, which are any bytes but NUL; and for the first bytes of a longer text.
Result<std::string_view> eight_bit_text(std::string_view bytes);

// Fails if `start` is the byte order mark of UTF-16, or begins with it.
Outcome check_not_utf16(std::string_view start);

// For a parser that checks the encoding as it goes.
Outcome not_utf8_at(std::uint64_t offset);

// For files that were joined, which may have a mark at the start of any line.
std::string_view without_byte_order_mark(std::string_view text);

}  // namespace datadump
