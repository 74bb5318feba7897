#include "runtime/analysis/report/page.hpp"

#include <fmt/format.h>

#include "runtime/analysis/report/discretion.hpp"
#include "runtime/report_page.hpp"
#include "runtime/support/output_file.hpp"

namespace datadump::analysis {

std::string_view page_signature() {
  constexpr std::string_view kTitle = "<title>datadump ";
  const std::string_view page = kScanPage.before_data;
  return page.substr(0, page.find(kTitle) + kTitle.size());
}

Outcome write_page(const std::filesystem::path& path, Page page, std::string json, Roots roots) {
  const auto& [before, after] = page == Page::compare ? kComparePage : kScanPage;
  const std::string text = fmt::format("{}{}{}", before, with_short_roots(std::move(json), roots), after);
  return write_whole_file(path, bytes_of(text), page_signature());
}

void write_messages(JsonWriter& json, std::span<const std::string> notes, std::span<const std::string> errors,
                    Roots roots) {
  constexpr std::size_t kShown = 10;
  for (const auto& [key, all] : {std::pair("notes", notes), std::pair("errors", errors)}) {
    std::vector<std::string> shown;
    for (const std::string& each : all.first(std::min(all.size(), kShown)))
      shown.push_back(without_other_paths(each, roots));
    if (all.size() > kShown) shown.push_back(fmt::format("and {} more {}", all.size() - kShown, key));
    json.field(key, shown);
  }
}

}  // namespace datadump::analysis
