// The generated codecs as a filter, for the tests that hold the Python codec against them.
// Each line of input is a message's name and its bytes in hexadecimal. The answer is "ok" and the bytes that
// encoding the parsed value gives, or the kind and the text of the error.
#include <iostream>
#include <string>
#include <string_view>

#include "tests/codegen/messages.hpp"

namespace {

constexpr std::string_view kDigits = "0123456789abcdef";

ddgen::Buffer from_hex(std::string_view text) {
  ddgen::Buffer bytes(text.size() / 2);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<std::byte>(kDigits.find(text[2 * i]) * 16 + kDigits.find(text[2 * i + 1]));
  }
  return bytes;
}

std::string to_hex(ddgen::Bytes bytes) {
  std::string text;
  for (const std::byte byte : bytes) {
    text += {kDigits[std::to_integer<std::size_t>(byte) / 16], kDigits[std::to_integer<std::size_t>(byte) % 16]};
  }
  return text;
}

// A protobuf message is parsed into its value, and any other into a view.
template <class Parsed>
auto owned(const Parsed& parsed) {
  if constexpr (requires { parsed.to_value(); }) {
    return parsed.to_value();
  } else {
    return parsed;
  }
}

template <class Message>
std::string answer(const ddgen::Buffer& bytes) {
  const auto view = Message::parse(bytes);
  if (!view) return std::string(name(view.error().kind())) + " " + view.error().message();
  const auto encoded = encode(owned(*view));
  return encoded ? "ok " + to_hex(*encoded) : "cannot encode: " + encoded.error().message();
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): the test sees the crash
  for (std::string line; std::getline(std::cin, line);) {
    const std::string_view request = line;
    const std::size_t space = request.find(' ');
    const auto answer_if_named = [&]<class Message>(std::string_view name) {
      if (name == request.substr(0, space)) std::cout << answer<Message>(from_hex(request.substr(space + 1))) << '\n';
    };
    for_each_message(answer_if_named);
    for_each_protobuf_message(answer_if_named);
  }
}
