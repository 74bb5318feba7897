#include "runtime/capture/settings.hpp"

#include <unistd.h>

#include <cstdlib>
#include <string>

#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"

namespace datadump::capture {
namespace {

constexpr std::string_view kVariablePrefix = "DATADUMP_";

std::uint64_t physical_memory() { return std::uint64_t{1} * ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE); }

}  // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) {
  constexpr std::string_view kUnits = "kmgtp";
  constexpr std::size_t kMaxDecimals = 9;
  const std::string lower = ascii_lowercase(trimmed(text));
  std::string_view number = lower;
  const bool needs_unit = consume_suffix(number, "ib");
  if (!needs_unit) consume_suffix(number, "b");
  const std::size_t unit = number.empty() ? kUnits.npos : kUnits.find(number.back());
  if (unit == kUnits.npos && needs_unit) return std::nullopt;
  if (unit != kUnits.npos) number.remove_suffix(1);

  const auto sides = split(trimmed(number), '.');
  const std::string_view decimals = sides.size() > 1 ? sides[1] : "";
  const auto digits = parse_number<std::uint64_t>(std::string(sides[0]).append(decimals));
  // Without a unit, 1.000 may be meant as a thousand.
  if (!digits || sides.size() > (unit == kUnits.npos ? 1 : 2) || decimals.size() > kMaxDecimals) return std::nullopt;
  ddgen::Exact size = ddgen::exact(*digits) << (unit == kUnits.npos ? 0 : 10 * (unit + 1));
  for (std::size_t i = 0; i < decimals.size(); ++i) size = size / 10;
  return size <= INT64_MAX ? std::optional(static_cast<std::uint64_t>(size)) : std::nullopt;
}

Outcome Settings::set(std::string_view name, std::string_view text) {
  const std::string word = ascii_lowercase(trimmed(text));
  if (name == "store") {
    if (word != "files" && word != "pack") return refuse("'{}' is neither files nor pack", text);
    store = word == "pack" ? Store::pack : Store::files;
    return {};
  }
  if (name == "on_nonfinite") {
    if (word != "none" && word != "dump") return refuse("'{}' is neither dump nor none", text);
    dump_on_nonfinite = word == "dump";
    return {};
  }
  if (name != "buffer" && name != "max_size" && name != "min_free") return refuse("there is no such setting");
  const auto size = parse_size(text);
  if (!size && word != "none") return refuse("'{}' is not a size, such as 256M or 20G", text);
  if (name != "buffer") {
    (name == "max_size" ? max_size : min_free) = size;
    return {};
  }
  if (size > physical_memory()) return refuse("'{}' is more than this machine's memory", text);
  buffer = size.value_or(0);
  return {};
}

Result<Settings> Settings::from_environment() {
  Settings settings;
  for (const char* variable :
       {"DATADUMP_STORE", "DATADUMP_BUFFER", "DATADUMP_MAX_SIZE", "DATADUMP_MIN_FREE", "DATADUMP_ON_NONFINITE"}) {
    const char* text = std::getenv(variable);
    if (text == nullptr || trimmed(text).empty()) continue;
    const Outcome taken = settings.set(ascii_lowercase(variable + kVariablePrefix.size()), text);
    if (!taken) return taken.in(variable);
  }
  return settings;
}

}  // namespace datadump::capture
