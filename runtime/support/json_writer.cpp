#include "runtime/support/json_writer.hpp"

#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "runtime/support/code_point.hpp"

namespace datadump {
namespace {

constexpr std::size_t kJsonFlushSize = std::size_t{64} << 10;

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
    const CodePoint first = first_code_point(text);
    const auto [point, size] = first;
    if (point == '"' || point == '\\') {
      text_.append(1, '\\').append(1, text[0]);
    } else if (first.is_unsafe() || point == '<' || point == CodePoint::kInvalid) {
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
