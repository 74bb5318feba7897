#include "runtime/store/call_key.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

constexpr std::array<std::string_view, 3> kPassNames{"forward", "backward", "parameters_grad"};

}  // namespace

// From the right, since a module's path holds dots and numbers. The count and the pass come in either order.
CallKey CallKey::parse(std::string_view key) {
  CallKey parsed{key};
  parsed.has_pass = consume_suffix(parsed.callee, ".debug");
  for (std::size_t dot = 0; (dot = parsed.callee.rfind('.')) != std::string_view::npos;
       parsed.callee = parsed.callee.substr(0, dot)) {
    const std::string_view field = parsed.callee.substr(dot + 1);
    const auto* pass = std::ranges::find(kPassNames, field);
    if (!parsed.has_pass && pass != kPassNames.end()) {
      parsed.has_pass = true;
      parsed.pass = static_cast<Pass>(pass - kPassNames.begin());
    } else if (parsed.count.empty() && parse_number<std::uint64_t>(field)) {
      parsed.count = field;
    } else {
      break;
    }
  }
  return parsed;
}

std::string CallKey::in(Pass other) const {
  const std::string_view name = kPassNames[static_cast<std::size_t>(other)];
  return is_module() ? fmt::format("{}.{}.{}", callee, name, count) : fmt::format("{}.{}.{}", callee, count, name);
}

}  // namespace datadump::store
