// Finds numbers by their values, whatever tensor, row and column they are in. A tensor is taken as a sheet of lines
// along its last axis, so the order of its other axes plays no part.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/analysis/rules/limits.hpp"
#include "runtime/store/dump.hpp"

namespace datadump::analysis {

using Floats = std::span<const float>;

// Lines are looked up by windows of so many elements. A block of columns is found if it begins at a multiple of this.
inline constexpr std::uint32_t kWindow = 8;
constexpr std::uint32_t windows_in(std::uint64_t elements) {
  return static_cast<std::uint32_t>((elements + kWindow - 1) / kWindow);
}

// Calls visit(index, place in its window). Sums that are kept apart by that place can be added in one vector.
template <class Visit>
void for_each_in_windows(std::size_t count, Visit visit) {
  const std::size_t whole = count - count % kWindow;
  for (std::size_t first = 0; first < whole; first += kWindow) {
    for (std::size_t place = 0; place < kWindow; ++place) visit(first + place, place);
  }
  for (std::size_t i = whole; i < count; ++i) visit(i, i - whole);
}

// Its last axis, and as many before that as a window needs.
std::uint64_t line_width(std::span<const std::int64_t> shape);
// Of a tensor of real numbers, in the order of its logical shape.
Result<std::vector<float>> read_floats(const store::Tensor& tensor);
// Whether both hide a position from attention, if with different values.
inline bool are_masks(float a, float b) { return std::max(a, b) <= kMildestMask && std::min(a, b) < -kLargestHalf; }
// The mean of |a - b| / (|a| + |b|): 0 for the same numbers and about 0.7 for unrelated ones, however large a few are.
double distance(Floats a, Floats b);

// It holds each distinct line once, as float32. To build it, and each query, take time in proportion to their elements.
class LineIndex {
 public:
  using Id = std::uint32_t;
  static constexpr Id kNone = UINT32_MAX;

  struct Sheet {
    Id first_line, height, width;
    bool has_news = false;  // a line that is neither blank nor a copy
    bool has_copies = false;
  };
  struct Line {
    Id sheet;
    Id original;  // the first with these very values; a line of zeros is its own
    Id next_copy = kNone;
    Id first_window = 0;  // counts through all originals
    const float* values = nullptr;
  };
  // Element i of the query is like element i + shift of an original line.
  struct Hit {
    Id line;
    std::int64_t shift;

    auto operator<=>(const Hit&) const = default;
  };

  // Returns the number of the new sheet.
  Id add(Floats values, std::uint64_t width);
  // After the last add().
  void seal();
  // In order. A line with an error of some percent is nearly always among them.
  [[nodiscard]] std::vector<Hit> find(Floats query) const;

  [[nodiscard]] const Sheet& sheet(Id number) const { return sheets_[number]; }
  [[nodiscard]] const Line& line(Id number) const { return lines_[number]; }
  [[nodiscard]] const Line& original(Id number) const { return lines_[lines_[number].original]; }
  [[nodiscard]] Floats values(Id line) const { return {original(line).values, sheets_[lines_[line].sheet].width}; }
  [[nodiscard]] Id windows() const { return windows_; }

 private:
  struct Entry {
    std::uint32_t key;
    Id line;
    Id start;
  };

  [[nodiscard]] std::size_t bucket_of(std::uint32_t key) const {
    const std::uint32_t mixed = key * 0x9E3779B1U;
    return mixed * (buckets_.size() - 1) >> 32U;
  }

  std::vector<Sheet> sheets_;
  std::vector<Line> lines_;
  Id windows_ = 0;
  std::deque<std::vector<float>> stored_;
  std::map<std::uint64_t, std::vector<float>> blanks_;  // by width
  std::unordered_map<std::uint64_t, Id> by_hash_;
  std::vector<Entry> entries_;  // once sealed, by bucket
  std::vector<Id> buckets_;     // where each begins in those
};

}  // namespace datadump::analysis
