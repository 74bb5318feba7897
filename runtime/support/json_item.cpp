#include "runtime/support/json_item.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "runtime/support/input_file.hpp"
#include "runtime/support/log.hpp"
#include "runtime/support/utf8.hpp"

namespace datadump {
namespace {

using nlohmann::json;

// The parser would let the later of two equal keys win in silence. This pass keeps nothing that it reads.
void check_keys_and_depth(std::string_view text, const JsonDialect& dialect) {
  using Event = json::parse_event_t;
  std::vector<std::set<std::string>> open_objects;
  int open_lists = 0;
  const auto check = [&](int, Event event, json& parsed) {
    if (event == Event::object_start) open_objects.emplace_back();
    if (event == Event::object_end) open_objects.pop_back();
    open_lists += event == Event::array_start ? 1 : event == Event::array_end ? -1 : 0;
    if (open_lists > dialect.max_depth || std::ssize(open_objects) > dialect.max_depth) {
      throw BadItem(fmt::format("the JSON is nested more than {} deep", dialect.max_depth));
    }
    if (event == Event::key && !open_objects.back().insert(parsed.get<std::string>()).second) {
      if (!dialect.on_repeated_key) throw BadItem(fmt::format("the key {} occurs twice in one object", parsed.dump()));
      dialect.on_repeated_key(parsed.get<std::string>());
    }
    return event == Event::object_start || event == Event::array_start || event == Event::key;
  };
  std::ignore = json::parse(text, check, /*allow_exceptions=*/true, dialect.comments);
}

}  // namespace

JsonItem JsonItem::read(const std::filesystem::path& path) {
  const auto text = read_whole_file(path, kMaxFileSize);
  if (!text) throw BadItem(text.error().reason());
  return parse(*text, {});
}

JsonItem JsonItem::parse(const std::string& text, const JsonDialect& dialect) {
  const auto checked = utf8_text(text);
  if (!checked) throw BadItem(checked.error().reason());
  try {
    check_keys_and_depth(*checked, dialect);
    return {std::make_shared<json>(json::parse(*checked, nullptr, /*allow_exceptions=*/true, dialect.comments)), ""};
  } catch (const json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] parse error at line..."
    throw BadItem(fmt::format("not valid JSON{}: {:.300}",
                              dialect.comments ? "" : ", which has no comments or trailing commas",
                              message.substr(message.find(' ') + 1)));
  }
}

void JsonItem::refuse(std::string_view reason) const {
  throw BadItem(printable(fmt::format("{}{}{}", path_, path_.empty() ? "" : ": ", reason)));
}

std::string JsonItem::mismatch(std::string_view wanted) const {
  const std::string found = is_object() ? "an object" : is_array() ? "a list" : value_->dump();
  return fmt::format("expected {}, found {:.80}", wanted, found);
}

void JsonItem::expect(bool holds, std::string_view wanted) const {
  if (!holds) refuse(mismatch(wanted));
}

bool JsonItem::is_object() const { return value_->is_object(); }
bool JsonItem::is_array() const { return value_->is_array(); }
bool JsonItem::is_text() const { return value_->is_string(); }

std::string JsonItem::any_text() const {
  expect(is_text(), "a text");
  return value_->get<std::string>();
}

std::string JsonItem::text() const {
  std::string text = any_text();
  expect(!text.empty() && text.find('\0') == std::string::npos, "a text that is not empty and has no NUL");
  return text;
}

bool JsonItem::boolean() const {
  expect(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

std::uint64_t JsonItem::integer(std::uint64_t least, std::uint64_t most) const {
  // Many writers of JSON have only one kind of number, and spell 3 as 3.0.
  const double number = value_->is_number() ? value_->get<double>() : -1;
  expect(number == std::floor(number) && number >= static_cast<double>(least) && number <= static_cast<double>(most),
         fmt::format("a whole number from {} to {}", least, most));
  return value_->get<std::uint64_t>();
}

std::size_t JsonItem::choice(const std::vector<std::string_view>& choices) const {
  const auto found = std::ranges::find(choices, value_->is_string() ? value_->get<std::string>() : "");
  expect(found != choices.end(), fmt::format("one of {}", fmt::join(choices, ", ")));
  return static_cast<std::size_t>(found - choices.begin());
}

std::vector<JsonItem> JsonItem::elements() const {
  expect(is_array(), "a list");
  std::vector<JsonItem> items;
  for (const json& element : *value_) items.push_back({{value_, &element}, fmt::format("{}[{}]", path_, items.size())});
  return items;
}

JsonItem JsonItem::member(std::string_view key, const json& value) const {
  return {{value_, &value}, fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key)};
}

std::vector<std::pair<std::string, JsonItem>> JsonItem::members() const {
  expect(is_object(), "an object");
  std::vector<std::pair<std::string, JsonItem>> items;
  for (const auto& each : value_->items()) items.emplace_back(each.key(), member(each.key(), each.value()));
  return items;
}

void JsonItem::allow_only(const std::vector<std::string_view>& keys) const {
  for (const auto& [key, item] : members()) {
    if (std::ranges::count(keys, key) == 0) {
      item.refuse(fmt::format("unknown key; the keys here are {}", fmt::join(keys, ", ")));
    }
  }
}

std::optional<JsonItem> JsonItem::find(std::string_view key) const {
  expect(is_object(), "an object");
  const auto found = value_->find(key);
  return found == value_->end() || found->is_null() ? std::nullopt : std::optional(member(key, *found));
}

JsonItem JsonItem::require(std::string_view key) const {
  auto item = find(key);
  if (!item) refuse(fmt::format("\"{}\" is missing", key));
  return std::move(*item);
}

}  // namespace datadump
