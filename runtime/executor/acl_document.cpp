#include "runtime/executor/acl_document.hpp"

#include <algorithm>
#include <map>

#include "runtime/support/json_item.hpp"
#include "runtime/support/text.hpp"
#include "runtime/support/utf8.hpp"

namespace datadump::executor {
namespace {

constexpr int kMaxAclDepth = 10;

// CANN names items from inside `dump`.
std::string item_name(const JsonItem& item) {
  std::string_view path = item.path();
  consume_prefix(path, "dump.");
  return std::string(path);
}

void require_type(bool holds, const JsonItem& item, std::string_view wanted) {
  if (!holds) throw Refused(ConfigError::bad_item, item_name(item), item.mismatch(wanted));
}

std::string text_of_item(const JsonItem& item) {
  require_type(item.is_text(), item, "a text in quotes");
  return item.any_text();
}

std::vector<JsonItem> list_of_item(const JsonItem& item) {
  require_type(item.is_array(), item, "a list");
  return item.elements();
}

// Hands out the members of an object, and knows which nobody asked for.
class Members {
 public:
  explicit Members(const JsonItem& object) {
    require_type(object.is_object(), object, "an object");
    for (auto& [key, item] : object.members()) left_.emplace(key, std::move(item));
  }

  std::optional<JsonItem> take(const std::string& key) {
    known_.push_back(key);
    auto node = left_.extract(key);
    if (node.empty()) return std::nullopt;
    taken_.push_back(key);
    return std::move(node.mapped());
  }

  AclDocument::Text text(const std::string& key) {
    const auto item = take(key);
    return item ? std::optional(text_of_item(*item)) : std::nullopt;
  }

  AclDocument::Texts texts(const std::string& key) {
    const auto item = take(key);
    if (!item) return std::nullopt;
    std::vector<std::string> all;
    for (const JsonItem& element : list_of_item(*item)) all.push_back(text_of_item(element));
    return all;
  }

  // Refuses an element that is not an object before looking into any.
  std::vector<JsonItem> objects(const std::string& key) {
    const auto item = take(key);
    auto elements = item ? list_of_item(*item) : std::vector<JsonItem>();
    for (const JsonItem& element : elements) require_type(element.is_object(), element, "an object");
    return elements;
  }

  [[nodiscard]] const std::vector<std::string>& taken() const { return taken_; }

  void warn_of_the_rest(std::vector<Remark>& warnings) const {
    for (const auto& [key, item] : left_) {
      warnings.push_back({item_name(item), fmt::format("an unknown key, which is ignored; the keys here are {}",
                                                       fmt::join(known_, ", "))});
    }
  }

 private:
  std::map<std::string, JsonItem> left_;
  std::vector<std::string> known_;
  std::vector<std::string> taken_;
};

std::vector<Exclusion> read_blacklist(const std::vector<JsonItem>& elements, std::vector<Remark>& warnings) {
  std::vector<Exclusion> blacklist;
  for (const JsonItem& element : elements) {
    Members members(element);
    Exclusion& exclusion = blacklist.emplace_back(Exclusion{members.text("name").value_or("")});
    const auto positions = members.texts("pos").value_or(std::vector<std::string>());
    for (std::size_t i = 0; i < positions.size(); ++i) {
      if (const auto position = Position::parse(positions[i])) {
        exclusion.positions.push_back(*position);
      } else {
        warnings.push_back({fmt::format("{}.pos[{}]", item_name(element), i),
                            fmt::format("'{:.80}' is ignored; a position is such as input0 or output1", positions[i])});
      }
    }
    if (exclusion.name.empty() || positions.empty()) {
      warnings.push_back({item_name(element), fmt::format("without {} it removes nothing; a blacklist names tensors, "
                                                          "as in {{\"name\": \"conv1\", \"pos\": [\"input1\"]}}",
                                                          exclusion.name.empty() ? "name" : "pos")});
    }
    members.warn_of_the_rest(warnings);
  }
  return blacklist;
}

Entry read_entry(const JsonItem& item, std::vector<Remark>& warnings) {
  Members members(item);
  Entry entry;
  entry.model_name = members.text("model_name");
  entry.layers = members.texts("layer");
  entry.watched = members.texts("watcher_nodes").value_or(std::vector<std::string>());
  entry.type_blacklist = read_blacklist(members.objects("optype_blacklist"), warnings);
  entry.name_blacklist = read_blacklist(members.objects("opname_blacklist"), warnings);
  for (const JsonItem& element : members.objects("opname_range")) {
    Members ends(element);
    entry.ranges.push_back({ends.text("begin").value_or(""), ends.text("end").value_or("")});
    ends.warn_of_the_rest(warnings);
  }
  members.warn_of_the_rest(warnings);
  return entry;
}

AclDocument read_dump_object(const JsonItem& item, std::vector<Remark>& warnings) {
  Members members(item);
  AclDocument document;
  document.path = members.text("dump_path");
  document.mode = members.text("dump_mode");
  document.op_switch = members.text("dump_op_switch");
  document.level = members.text("dump_level");
  document.scene = members.text("dump_scene");
  document.data = members.text("dump_data");
  document.debug = members.text("dump_debug");
  document.kernel_data = members.text("dump_kernel_data");
  document.step = members.text("dump_step");
  document.stats = members.texts("dump_stats");
  if (const auto list = members.take("dump_list")) {
    document.list.emplace();
    for (const JsonItem& entry : list_of_item(*list)) {
      document.list->push_back({item_name(entry), read_entry(entry, warnings)});
    }
  }
  document.keys = members.taken();
  members.warn_of_the_rest(warnings);
  return document;
}

JsonItem parse_strict_json(const std::string& text, std::vector<Remark>& warnings) {
  const auto warn = [&](const std::string& key) {
    warnings.push_back({"", fmt::format("the key \"{:.80}\" occurs twice in one object; the later one counts", key)});
  };
  try {
    return JsonItem::parse(text, {.comments = false, .max_depth = kMaxAclDepth, .on_repeated_key = warn});
  } catch (const BadItem& error) {
    throw Refused(ConfigError::not_json, "", error.what());
  }
}

}  // namespace

std::optional<AclDocument> parse_acl_document(const std::string& text, std::vector<Remark>& warnings) {
  if (const auto checked = utf8_text(text); checked && trimmed(*checked).empty()) return std::nullopt;
  const JsonItem root = parse_strict_json(text, warnings);
  const auto dump = root.is_object() ? Members(root).take("dump") : std::nullopt;
  if (!dump) {
    warnings.push_back({"", "there is no \"dump\" object at the top, so nothing is switched on"});
    return std::nullopt;
  }
  if (dump->is_object() && dump->members().empty()) return std::nullopt;
  return read_dump_object(*dump, warnings);
}

}  // namespace datadump::executor
