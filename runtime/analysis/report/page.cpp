#include "runtime/analysis/report/page.hpp"

#include <fmt/format.h>

#include "runtime/report_page.hpp"
#include "runtime/support/output_file.hpp"

namespace datadump::analysis {

Outcome write_page(const std::filesystem::path& path, Page page, std::string_view json) {
  const auto& [before, after] = page == Page::compare ? kComparePage : kScanPage;
  return write_whole_file(path, bytes_of(fmt::format("{}{}{}", before, json, after)));
}

void write_messages(JsonWriter& json, std::span<const std::string> notes, std::span<const std::string> errors) {
  constexpr std::size_t kShown = 10;
  for (const auto& [key, all] : {std::pair("notes", notes), std::pair("errors", errors)}) {
    std::vector<std::string> shown;
    std::ranges::copy(all.first(std::min(all.size(), kShown)), std::back_inserter(shown));
    if (all.size() > kShown) shown.push_back(fmt::format("and {} more {}", all.size() - kShown, key));
    json.field(key, shown);
  }
}

}  // namespace datadump::analysis
