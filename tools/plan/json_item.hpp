// JSON that a person wrote, read so that every complaint names its item.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace datadump::plan {

class BadItem : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A value and its path, such as tasks[2].inputs[0]. Every member throws BadItem if the value is of another kind.
class JsonItem {
 public:
  static constexpr std::uint64_t kMaxFileSize = std::uint64_t{16} << 20;

  // Takes a byte order mark and comments. Refuses a key that occurs twice.
  static JsonItem read(const std::filesystem::path& path);

  [[noreturn]] void refuse(std::string_view reason) const;

  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is_array() const;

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

}  // namespace datadump::plan
