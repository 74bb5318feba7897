#include "runtime/analysis/measure/arguments.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/analysis/rules/limits.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

// How an operator runs, and not what it computes.
constexpr std::array<std::string_view, 4> kManners{"half_to_float", "non_blocking", "output_mask", "pin_memory"};

bool is_tensor_or_type(std::string_view json) {
  consume_prefix(json, "[");
  return json.starts_with("\"torch.") || json.starts_with("\"input.") || json.starts_with("\"output.");
}

// As a type's epsilon and its smallest normal value are.
bool is_small_power_of_two(double value) {
  int exponent = 0;
  return std::abs(std::frexp(value, &exponent)) == 0.5 && std::abs(value) <= kLargestEpsilon;
}

bool are_limits_of_types(double a, double b) {
  return (std::min(std::abs(a), std::abs(b)) >= -kCertainMask && a * b > 0) || std::max(a, b) <= kMildestMask ||
         (std::min(a, b) >= kLargestHalf && std::max(a, b) >= -kCertainMask) ||
         (is_small_power_of_two(a) && is_small_power_of_two(b));
}

}  // namespace

std::vector<OtherArgument> other_arguments(const Pair& pair, double slack) {
  std::vector<OtherArgument> others;
  if (pair.actual.dump == nullptr || pair.golden.dump == nullptr || !pair.actual.dump->call ||
      !pair.golden.dump->call || pair.actual.dump->op_type != pair.golden.dump->op_type)
    return others;
  for (const auto& [name, ours] : pair.actual.dump->call->arguments) {
    const std::string* theirs = find_attribute(pair.golden.dump->call->arguments, name);
    if (theirs == nullptr || *theirs == ours || is_tensor_or_type(ours) || is_tensor_or_type(*theirs) ||
        std::ranges::count(kManners, name) > 0)
      continue;
    const auto a = parse_number<double>(ours);
    const auto b = parse_number<double>(*theirs);
    const bool is_real = a && b && !(parse_number<std::int64_t>(ours) && parse_number<std::int64_t>(*theirs));
    if (is_real && (std::abs(*a - *b) <= slack * std::abs(*b) || are_limits_of_types(*a, *b))) continue;
    others.push_back({name, ours, *theirs, is_real});
  }
  return others;
}

bool have_other_names(const Pair& pair) {
  const std::string_view ours = pair.actual.dump->name_of(*pair.actual.tensor);
  const std::string_view theirs = pair.golden.dump->name_of(*pair.golden.tensor);
  return !ours.ends_with(theirs) && !theirs.ends_with(ours);  // one may be inside a wrapper
}

}  // namespace datadump::analysis
