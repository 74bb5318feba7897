#include "runtime/store/filter.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

bool matches(const std::string& pattern, const std::string& name) {
  return pattern == name || ::fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
}

bool is_chosen(const std::vector<std::string>& patterns, const std::string& name) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return matches(pattern, name) || matches(flat_name(pattern), flat_name(name));
         });
}

bool is_chosen(const std::vector<NumberRange>& ranges, std::optional<std::uint64_t> number) {
  return ranges.empty() || (number && is_in(ranges, *number));
}

}  // namespace

Result<std::vector<NumberRange>> parse_ranges(std::string_view text) {
  std::string list(text);
  std::ranges::replace(list, '|', ',');
  std::vector<NumberRange> ranges;
  for (const std::string_view item : split(list, ',')) {
    const auto ends = split(item, '-');
    const auto first = parse_number<std::uint64_t>(trimmed(ends.front()));
    const auto last = parse_number<std::uint64_t>(trimmed(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last) {
      return failure(Status::invalid_param, "'{}' is neither a number nor a range such as 10-20", item);
    }
    ranges.push_back({*first, *last});
  }
  return ranges;
}

bool is_in(const std::vector<NumberRange>& ranges, std::uint64_t number) {
  return std::ranges::any_of(ranges,
                             [&](const NumberRange& range) { return range.first <= number && number <= range.last; });
}

bool Filter::keeps(const Dump& dump) const {
  const bool by_name = is_chosen(op_names, dump.op_name) || is_chosen(op_names, std::string(dump.op_name_in_file()));
  const bool may_hide_any = dump.kind == FileKind::msprobe && !dump.problem.empty();  // the damage of a whole dump.json
  return (may_hide_any || (by_name && is_chosen(op_types, dump.op_type))) && is_chosen(models, dump.place->model) &&
         is_chosen(steps, dump.place->step) && is_chosen(devices, dump.place->device);
}

}  // namespace datadump::store
