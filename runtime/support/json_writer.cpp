#include "runtime/support/json_writer.hpp"

#include <cmath>
#include <utility>

#include <fmt/format.h>

namespace datadump {
namespace {

constexpr std::size_t kJsonFlushSize = std::size_t{64} << 10;

struct CodePoint {
  std::uint32_t value;
  std::size_t size;
};

CodePoint first_code_point(std::string_view text) {
  constexpr CodePoint kInvalid{0xFFFD, 1};
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const std::size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < size) return kInvalid;
  std::uint32_t value = lead & (0x7FU >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if ((byte & 0xC0) != 0x80) return kInvalid;
    value = value << 6 | (byte & 0x3F);
  }
  const bool overlong = (size == 3 && value < 0x800) || (size == 4 && value < 0x10000);
  const bool surrogate = value >= 0xD800 && value <= 0xDFFF;
  return overlong || surrogate || value > 0x10FFFF ? kInvalid : CodePoint{value, size};
}

}  // namespace

std::string JsonWriter::take() { return std::exchange(text_, {}); }

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  token("\"");
  while (!text.empty()) {
    const auto [point, size] = first_code_point(text);
    if (point == '"' || point == '\\') {
      text_.append(1, '\\').append(1, text[0]);
    } else if (point < 0x20 || (point >= 0x7F && point <= 0x9F) || point == '<' || point == 0xFFFD) {
      text_ += fmt::format("\\u{:04x}", point);
    } else {
      text_ += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  text_ += '"';
  return *this;
}

JsonWriter& JsonWriter::value(double number) {
  if (std::isnan(number)) return value("NaN");
  if (std::isinf(number)) return value(number < 0 ? "-Infinity" : "Infinity");
  const std::string text = fmt::to_string(number);
  return token(text.find_first_of(".e") == std::string::npos ? text + ".0" : text);  // or -0 would be read as 0
}

JsonWriter& JsonWriter::token(std::string_view text) {
  if (std::exchange(needs_comma_, true)) text_ += ',';
  text_ += text;
  return *this;
}

void JsonWriter::open(char bracket) {
  token({&bracket, 1});
  needs_comma_ = false;
  ++depth_;
}

JsonWriter& JsonWriter::close(char bracket) {
  text_ += bracket;
  needs_comma_ = --depth_ > 0;
  if (stream_ != nullptr && (depth_ == 0 || text_.size() >= kJsonFlushSize)) {
    if (depth_ == 0) text_ += '\n';
    std::fwrite(text_.data(), 1, text_.size(), stream_);  // a failure stays with the stream, for its owner to find
    text_.clear();
  }
  return *this;
}

}  // namespace datadump
