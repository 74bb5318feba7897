#include "runtime/format/mapping_csv.hpp"

#include <algorithm>

#include "runtime/support/text.hpp"

namespace datadump {

std::string mapping_row(std::string_view actual_name, std::string_view intended_name) {
  return std::string(actual_name).append(",").append(intended_name).append("\n");
}

std::unordered_map<std::string, std::string> parse_mapping(std::string_view text) {
  const auto cell = [](std::string_view raw) {  // a spreadsheet that saved the file may have quoted it
    raw = trimmed(raw);
    if (consume_prefix(raw, "\"")) consume_suffix(raw, "\"");
    return std::string(raw);
  };
  std::unordered_map<std::string, std::string> names;
  for (text = without_byte_order_mark(text); !text.empty();) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const std::size_t comma = line.find(',');
    if (comma != std::string_view::npos) names[cell(line.substr(0, comma))] = cell(line.substr(comma + 1));
  }
  return names;
}

}  // namespace datadump
