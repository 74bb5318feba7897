#include "runtime/analysis/pairing/wrappers.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "runtime/support/text.hpp"

namespace datadump::analysis {

Wrappers::Wrappers(const BySide<std::span<const store::Dump* const>>& dumps) {
  BySide<std::unordered_set<std::string_view>> names;
  for (const Side side : {kActual, kGolden}) {
    for (const store::Dump* dump : dumps[side]) {
      if (dump->call) names[side].insert(dump->op_name);
    }
  }
  auto most = std::ranges::count_if(names[kActual], [&](auto name) { return names[kGolden].contains(name); });
  for (const Side side : {kActual, kGolden}) {
    std::map<std::string_view, std::ptrdiff_t> votes;
    for (const std::string_view name : names[side]) {
      for (std::size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
        if (names[1 - side].contains(name.substr(dot + 1))) ++votes[name.substr(0, dot + 1)];
      }
    }
    for (const auto& [path, count] : votes) {
      if (count <= most) continue;
      most = count;
      paths_ = {};
      paths_[side] = path;
    }
  }
}

std::string_view Wrappers::bare(Side side, std::string_view name) const {
  const std::string_view path = paths_[side];
  if (!path.empty() && name == path.substr(0, path.size() - 1)) return {};
  consume_prefix(name, path);
  return name;
}

}  // namespace datadump::analysis
