#include "runtime/analysis/pairing/lines.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "runtime/analysis/rules/limits.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/tensor/numbers.hpp"

namespace datadump::analysis {
namespace {

// The shape of a window: the octave of its range, and where in that range each element lies, in eighths. An error of 1%
// changes one key in five, and a gain or an offset hardly any. 0 for a window that has no shape.
std::uint32_t key_of_window(const float* window) {
  constexpr std::ptrdiff_t kMostZeros = 5;
  float low = window[0];
  float high = low;
  float sum = 0;
  for (const float each : std::span(window, kWindow))
    low = std::min(low, each), high = std::max(high, each), sum += each;
  const float scale = 7.999F / (high - low);
  if (std::count(window, window + kWindow, 0.0F) > kMostZeros || !std::isfinite(sum) || !std::isnormal(scale) ||
      low < -kLargestHalf)
    return 0;
  std::uint32_t key = std::bit_cast<std::uint32_t>(scale) >> 23U;
  for (const float each : std::span(window, kWindow))
    key = key << 3U | static_cast<std::uint32_t>((each - low) * scale);
  return key;
}

}  // namespace

std::uint64_t line_width(std::span<const std::int64_t> shape) {
  std::uint64_t width = 1;
  for (std::size_t axis = shape.size(); axis-- > 0 && width < kWindow;) width *= shape[axis];
  return width;
}

Result<std::vector<float>> read_floats(const store::Tensor& tensor) {
  const auto reader = store::TensorReader::open(tensor, store::logical_layout(tensor).layout);
  if (!reader) return reader.error();
  std::vector<float> values(reader->layout().count());
  std::vector<double> decoded;
  Buffer codes;
  for (std::uint64_t first = 0; first < values.size(); first += decoded.size()) {
    decoded.resize(std::min(reader->chunk_size(), values.size() - first));
    if (Outcome read = reader->read(first, decoded.size(), codes); !read) return read;
    Numbers(reader->type(), codes).decode(0, decoded);
    std::ranges::transform(decoded, &values[first], [](double each) { return static_cast<float>(each); });
  }
  return values;
}

double distance(Floats a, Floats b) {
  std::array<float, kWindow> sums{}, counts{};
  const auto add = [&](std::size_t i, std::size_t place) {
    const float size = std::abs(a[i]) + std::abs(b[i]);
    const float inverse = 1 / (size + FLT_MIN);  // two zeros then count for nothing
    sums[place] += std::abs(a[i] - b[i]) * inverse;
    counts[place] += size * inverse;
  };
  for_each_in_windows(a.size(), add);
  if (!std::isfinite(std::reduce(counts.begin(), counts.end()))) {
    sums = counts = {};
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (are_masks(a[i], b[i])) continue;
      std::isfinite(std::abs(a[i]) + std::abs(b[i])) ? add(i, 0) : static_cast<void>(++sums[0], ++counts[0]);
    }
  }
  return std::reduce(sums.begin(), sums.end()) / std::max(1.0F, std::reduce(counts.begin(), counts.end()));
}

LineIndex::Id LineIndex::add(Floats values, std::uint64_t width) {
  const auto number = static_cast<Id>(sheets_.size());
  Sheet& sheet = sheets_.emplace_back(
      Sheet{static_cast<Id>(lines_.size()), static_cast<Id>(values.size() / width), static_cast<Id>(width)});
  for (std::size_t first = 0; first < values.size(); first += width) {
    const Floats own = values.subspan(first, width);
    const auto id = static_cast<Id>(lines_.size());
    Line& line = lines_.emplace_back(Line{number, id});
    if (std::ranges::all_of(own, [](float each) { return each == 0; })) {
      line.values = blanks_.try_emplace(width, width).first->second.data();
    } else if (const auto [known, is_new] = by_hash_.try_emplace(hash_128(std::as_bytes(own)).low, id); is_new) {
      line.values = stored_.emplace_back(own.begin(), own.end()).data();
      sheet.has_news = true;
      for (Id start = 0; start + kWindow <= width; start += kWindow) {
        if (const std::uint32_t key = key_of_window(&own[start]); key != 0) entries_.push_back({key, id, start});
      }
    } else {
      line.original = known->second;
      line.next_copy = std::exchange(lines_[line.original].next_copy, id);
      sheet.has_copies = true;
      continue;
    }
    line.first_window = windows_;
    windows_ += windows_in(width);
  }
  return number;
}

void LineIndex::seal() {
  by_hash_ = {};
  buckets_.assign((entries_.size() / 2 | 1U) + 1, 0);
  for (const Entry& each : entries_) ++buckets_[bucket_of(each.key)];
  std::partial_sum(buckets_.begin(), buckets_.end(), buckets_.begin());
  std::vector<Entry> sorted(entries_.size());
  for (const Entry& each : entries_) sorted[--buckets_[bucket_of(each.key)]] = each;
  entries_ = std::move(sorted);
}

std::vector<LineIndex::Hit> LineIndex::find(Floats query) const {
  std::vector<Hit> hits;
  constexpr std::size_t kMostAlike = 64;  // a shape that is more common says nothing, and would make this quadratic
  constexpr std::size_t kFewWindows = 16, kManyWindows = 256;
  const std::size_t windows = query.size() / kWindow;
  const std::size_t stride = kWindow * (windows <= kFewWindows ? 1 : std::max<std::size_t>(2, windows / kManyWindows));
  // Three loops, so that the waits for memory overlap.
  struct Lookup {
    std::size_t start;
    std::uint32_t key;
    std::span<const Entry> entries = {};
  };
  std::vector<Lookup> lookups;
  lookups.reserve(query.size() / stride + 1);
  for (std::size_t start = 0; start + kWindow <= query.size(); start += stride) {
    if (const std::uint32_t key = key_of_window(&query[start]); key != 0) {
      lookups.push_back({start, key});
      __builtin_prefetch(&buckets_[bucket_of(key)]);
    }
  }
  for (Lookup& each : lookups) {
    const Id* bounds = &buckets_[bucket_of(each.key)];
    if (bounds[1] - bounds[0] <= kMostAlike)
      each.entries = std::span(entries_).subspan(bounds[0], bounds[1] - bounds[0]);
    __builtin_prefetch(each.entries.data());
  }
  for (const auto& [start, key, entries] : lookups) {
    for (const Entry& each : entries) {
      const Hit hit{each.line, static_cast<std::int64_t>(each.start) - static_cast<std::int64_t>(start)};
      if (each.key != key ||
          std::ranges::count(std::span(hits).last(std::min<std::size_t>(hits.size(), kWindow)), hit) > 0)
        continue;
      if (distance(values(each.line).subspan(each.start, kWindow), query.subspan(start, kWindow)) <= kNear)
        hits.push_back(hit);
    }
  }
  std::ranges::sort(hits);
  hits.erase(std::unique(hits.begin(), hits.end()), hits.end());
  return hits;
}

}  // namespace datadump::analysis
