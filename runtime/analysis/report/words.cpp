#include "runtime/analysis/report/words.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

namespace datadump::analysis {

std::string error_text(double error) {
  if (!std::isfinite(error)) return "unbounded";
  if (error < 1e-4 || error >= 100) return fmt::format("{:.2g}", error);
  return error < 0.1 ? fmt::format("{:.2g}%", 100 * error) : fmt::format("{:.0f}%", 100 * error);
}

std::string between_text(std::span<const store::Dump* const> between) {
  constexpr std::size_t kNamed = 5;
  if (between.empty())
    return "No dumped operator ran in between: look at other streams, the host, and this operator itself.";
  std::vector<std::string_view> names;
  for (const store::Dump* dump : between.first(std::min(between.size(), kNamed))) names.emplace_back(dump->op_name);
  const std::string more = between.size() > kNamed ? fmt::format(" and {} more", between.size() - kNamed) : "";
  return fmt::format("In between ran {}{}.", fmt::join(names, ", "), more);
}

}  // namespace datadump::analysis
