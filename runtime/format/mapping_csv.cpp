#include "runtime/format/mapping_csv.hpp"

#include "runtime/support/csv.hpp"

namespace datadump {

std::string mapping_row(std::string_view actual_name, std::string_view intended_name) {
  return std::string(actual_name).append(",").append(intended_name).append("\n");
}

std::unordered_map<std::string, std::string> parse_mapping(std::string_view text) {
  std::unordered_map<std::string, std::string> names;
  for (CsvReader reader(text, CsvDialect::pairs); reader.advance().value_or(false);) {
    names[std::string(reader.cells()[0])] = reader.cells()[1];
  }
  return names;
}

}  // namespace datadump
