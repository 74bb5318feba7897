// JSON that a person wrote, read so that every complaint names its item.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace datadump {

class BadItem : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct JsonDialect {
  bool comments = true;
  int max_depth = 16;  // of objects, and of lists
  // If set, the later of two equal keys counts. Otherwise they are refused.
  std::function<void(const std::string& key)> on_repeated_key{};
};

// A value and its path, such as tasks[2].inputs[0]. Every member throws BadItem if the value is of another kind.
class JsonItem {
 public:
  static constexpr std::uint64_t kMaxFileSize = std::uint64_t{16} << 20;

  // Both take a byte order mark.
  static JsonItem read(const std::filesystem::path& path);
  static JsonItem parse(const std::string& text, const JsonDialect& dialect);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[noreturn]] void refuse(std::string_view reason) const;
  // Such as "expected a list, found 3".
  [[nodiscard]] std::string mismatch(std::string_view wanted) const;

  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is_array() const;
  [[nodiscard]] bool is_text() const;

  [[nodiscard]] std::string any_text() const;
  [[nodiscard]] std::string text() const;  // not empty, and without NUL
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::uint64_t integer(std::uint64_t least, std::uint64_t most) const;
  // The position of the text among `choices`.
  [[nodiscard]] std::size_t choice(const std::vector<std::string_view>& choices) const;

  [[nodiscard]] std::vector<JsonItem> elements() const;
  [[nodiscard]] std::vector<std::pair<std::string, JsonItem>> members() const;

  void allow_only(const std::vector<std::string_view>& keys) const;
  [[nodiscard]] std::optional<JsonItem> find(std::string_view key) const;  // null counts as absent
  [[nodiscard]] JsonItem require(std::string_view key) const;

 private:
  JsonItem(std::shared_ptr<const nlohmann::json> value, std::string path)
      : value_(std::move(value)), path_(std::move(path)) {}

  [[nodiscard]] JsonItem member(std::string_view key, const nlohmann::json& value) const;
  void expect(bool holds, std::string_view wanted) const;

  std::shared_ptr<const nlohmann::json> value_;  // keeps the whole document alive
  std::string path_;
};

}  // namespace datadump
