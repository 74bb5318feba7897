// A report is one HTML page: the files in page/, with a result as JSON inside.
#pragma once

#include <algorithm>
#include <filesystem>
#include <span>
#include <string>

#include "runtime/support/json_writer.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::analysis {

// A browser opens a page of 10 MiB at once. All but the table takes less than 2.
inline constexpr std::size_t kMaxTableBytes = std::size_t{8} << 20;
inline constexpr std::size_t kMaxPlottedPoints = 10000;

enum class Page { compare, scan };

// The paths of the runs that a page is about.
using Roots = std::span<const std::filesystem::path>;

// What every page begins with.
std::string_view page_signature();

// A failure names the file.
Outcome write_page(const std::filesystem::path& path, Page page, std::string json, Roots roots);

// The members `notes` and `errors`, with the first few of each.
void write_messages(JsonWriter& json, std::span<const std::string> notes, std::span<const std::string> errors,
                    Roots roots);

// Those of `wanted` that fit in the table, taken in that order, and then sorted. write(json, number) writes one row.
template <class Write>
std::vector<std::size_t> rows_that_fit(std::vector<std::size_t> wanted, Write write) {
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < wanted.size(); ++count) {
    JsonWriter json;
    write(json, wanted[count]);
    if ((bytes += json.take().size() + 1) > kMaxTableBytes) break;
  }
  wanted.resize(count);
  std::ranges::sort(wanted);
  return wanted;
}

// At most kMaxPlottedPoints of `numbers`: the one with the highest `key` from each stretch.
template <class Key>
std::vector<std::size_t> points_to_plot(std::span<const std::size_t> numbers, Key key) {
  const std::size_t stretch = (numbers.size() + kMaxPlottedPoints - 1) / kMaxPlottedPoints;
  std::vector<std::size_t> points;
  for (std::size_t first = 0; first < numbers.size(); first += stretch)
    points.push_back(std::ranges::max(numbers.subspan(first, std::min(stretch, numbers.size() - first)), {}, key));
  return points;
}

}  // namespace datadump::analysis
