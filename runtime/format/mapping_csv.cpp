#include "runtime/format/mapping_csv.hpp"

#include "runtime/support/csv.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/utf8.hpp"

namespace datadump {

std::string mapping_row(std::string_view actual_name, std::string_view intended_name) {
  return std::string(actual_name).append(",").append(intended_name).append("\n");
}

Result<std::string> read_mapping(const std::filesystem::path& path) {
  auto bytes = read_whole_file(path, kMaxMappingSize);
  if (!bytes) return bytes;
  if (const auto text = eight_bit_text(*bytes); !text) return text.error().of_file(path.native());
  return bytes;
}

std::unordered_map<std::string, std::string> parse_mapping(std::string_view text) {
  std::unordered_map<std::string, std::string> names;
  for (CsvReader reader(text, CsvDialect::pairs); reader.advance().value_or(false);) {
    names[std::string(reader.cells()[0])] = reader.cells()[1];
  }
  return names;
}

}  // namespace datadump
