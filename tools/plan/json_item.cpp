#include "tools/plan/json_item.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "runtime/support/input_file.hpp"
#include "runtime/support/log.hpp"

namespace datadump::plan {
namespace {

using nlohmann::json;

constexpr int kMaxDepth = 16;

// The parser would let the later of two equal keys win in silence. This pass keeps nothing that it reads.
void check_keys_and_depth(const std::string& text) {
  std::vector<std::set<std::string>> open_objects;
  const auto check = [&](int depth, json::parse_event_t event, json& parsed) {
    if (depth > kMaxDepth) throw BadItem(fmt::format("the JSON is nested more than {} deep", kMaxDepth));
    if (event == json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == json::parse_event_t::key && !open_objects.back().insert(parsed.get<std::string>()).second) {
      throw BadItem(fmt::format("the key {} occurs twice in one object", parsed.dump()));
    }
    if (event == json::parse_event_t::object_end) open_objects.pop_back();
    return event != json::parse_event_t::object_end;
  };
  std::ignore = json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

}  // namespace

JsonItem JsonItem::read(const std::filesystem::path& path) {
  auto file = InputFile::open(path);
  if (!file) throw BadItem(file.error().reason());
  if (file->remaining() > kMaxFileSize)
    throw BadItem(fmt::format("the file is larger than {} MiB", kMaxFileSize >> 20));
  const auto text = file->read_text(file->remaining());
  if (!text) throw BadItem(text.error().reason());
  if (text->find('\0') != std::string::npos) throw BadItem("the file has NUL bytes; if it is UTF-16, save it as UTF-8");
  try {
    check_keys_and_depth(*text);
    return {std::make_shared<json>(json::parse(*text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true)),
            ""};
  } catch (const json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] parse error at line..."
    throw BadItem(fmt::format("not valid JSON: {:.300}", message.substr(message.find(' ') + 1)));
  }
}

void JsonItem::refuse(std::string_view reason) const {
  throw BadItem(printable(fmt::format("{}{}{}", path_, path_.empty() ? "" : ": ", reason)));
}

void JsonItem::expect(bool holds, std::string_view wanted) const {
  if (holds) return;
  const std::string found = is_object() ? "an object" : is_array() ? "a list" : value_->dump();
  refuse(fmt::format("expected {}, found {:.80}", wanted, found));
}

bool JsonItem::is_object() const { return value_->is_object(); }
bool JsonItem::is_array() const { return value_->is_array(); }

std::string JsonItem::text() const {
  expect(value_->is_string(), "a text");
  auto text = value_->get<std::string>();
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

}  // namespace datadump::plan
