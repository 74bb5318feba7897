#pragma once

#include <concepts>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <variant>

namespace datadump {

// Writes JSON as it goes, so that a result of a million rows needs no tree of a million nodes.
//
//   json.object([&] {
//     json.field("name", name).field("shape", shape);
//     json.key("rows").array([&] { for (const Row& row : rows) write(json, row); });
//   });
//
// Strings may hold any bytes. What is not UTF-8 becomes U+FFFD, and the text is safe both on a terminal and
// inside an HTML script element. JSON has no NaN or Inf, so they are the strings "NaN", "Infinity" and "-Infinity".
class JsonWriter {
 public:
  // Collects the text for take().
  JsonWriter() = default;
  // Sends it to `stream` instead, and ends it with a newline.
  explicit JsonWriter(std::FILE* stream) : stream_(stream) {}

  // Everything written since the last call.
  std::string take();

  template <std::invocable Members>
  JsonWriter& object(Members members) {
    open('{');
    members();
    return close('}');
  }
  template <std::invocable Items>
  JsonWriter& array(Items items) {
    open('[');
    items();
    return close(']');
  }

  JsonWriter& key(std::string_view name);
  template <class T>
  JsonWriter& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }

  JsonWriter& null() { return token("null"); }
  JsonWriter& value(std::string_view text);
  JsonWriter& value(double number);
  template <std::integral Integer>
  JsonWriter& value(Integer number) {
    if constexpr (std::same_as<Integer, bool>) return token(number ? "true" : "false");
    return token(std::to_string(number));
  }
  template <class T>
  JsonWriter& value(const std::optional<T>& content) {
    return content ? value(*content) : null();
  }
  template <class... Ts>
  JsonWriter& value(const std::variant<Ts...>& content) {
    return std::visit([this](const auto& held) -> JsonWriter& { return this->value(held); }, content);
  }
  template <std::ranges::range List>
  requires(!std::convertible_to<List, std::string_view>) JsonWriter& value(const List& items) {
    return array([&] {
      for (const auto& item : items) value(item);
    });
  }

 private:
  JsonWriter& token(std::string_view text);
  void open(char bracket);
  JsonWriter& close(char bracket);

  std::FILE* stream_ = nullptr;
  std::string text_;
  std::size_t depth_ = 0;
  bool needs_comma_ = false;
};

}  // namespace datadump
