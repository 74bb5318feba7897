// mapping.csv: the names that the files of a directory would have had, if they were not too long.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <unordered_map>

#include "runtime/support/outcome.hpp"

namespace datadump {

inline constexpr std::string_view kMappingFileName = "mapping.csv";
inline constexpr std::size_t kMaxMappingSize = std::size_t{256} << 20;

// With its newline. The format has no quoting, so neither name may hold a line break, nor the first a comma.
std::string mapping_row(std::string_view actual_name, std::string_view intended_name);

// All of the file. Names are any bytes, so they are not held to UTF-8; but UTF-16 is refused. No failure repeats the
// path.
Result<std::string> read_mapping(const std::filesystem::path& path);

// From actual names to intended ones. Rows may repeat; lines that are not rows are left out.
std::unordered_map<std::string, std::string> parse_mapping(std::string_view text);

}  // namespace datadump
