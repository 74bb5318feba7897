#include "runtime/kernel/trace/view_index.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace datadump::trace {
namespace {

constexpr std::size_t kLeafSize = 8;

// The bits of `mask` whose operands pass the test.
ViewIndex::Mask narrowed(ViewIndex::Mask mask, std::span<const Operand* const> operands, const auto& passes) {
  for (ViewIndex::Mask rest = mask; rest != 0; rest &= rest - 1) {
    const int bit = std::countr_zero(rest);
    if (!passes(*operands[bit])) mask &= ~(ViewIndex::Mask{1} << bit);
  }
  return mask;
}

}  // namespace

std::optional<Overlap> overlap_of(const Operand& a, const Operand& b) {
  if (!a.range.overlaps(b.range)) return std::nullopt;
  if (a.range != b.range) return Overlap::partial_range;
  // With a predicate of its own the comparison is inlined, where == would call memcmp for a few numbers.
  const bool both_known = !a.raw_shape.empty() && !b.raw_shape.empty();
  if (both_known && !std::ranges::equal(a.raw_shape, b.raw_shape, std::equal_to())) return Overlap::raw_shapes_differ;
  if (a.shape.size() != b.shape.size()) return Overlap::ranks_differ;
  for (std::size_t axis = 0; axis < a.shape.size(); ++axis) {
    if (a.end_along(axis) <= b.offset[axis] || b.end_along(axis) <= a.offset[axis]) return std::nullopt;
  }
  return Overlap::elements;
}

ViewIndex::ViewIndex(std::span<const Operand* const> operands) {
  entries_.reserve(operands.size());
  for (const Operand* operand : operands) entries_.push_back({operand->range, operand, entries_.size()});
  std::ranges::sort(entries_, tensor_less);
  add_branch(entries_);
}

void ViewIndex::find(std::span<const Operand* const> wanted, const Visitor& visit) const {
  find_under(0, wanted, ~Mask{0} >> (std::numeric_limits<Mask>::digits - wanted.size()), visit);
}

// Views that can be compared with each other stand together.
bool ViewIndex::tensor_less(const Entry& a, const Entry& b) {
  if (a.range != b.range) return a.range < b.range;
  if (a.operand->shape.size() != b.operand->shape.size()) return a.operand->shape.size() < b.operand->shape.size();
  return a.operand->raw_shape < b.operand->raw_shape;
}

Operand ViewIndex::hull_of(std::span<const Entry> entries) {
  if (tensor_less(entries.front(), entries.back())) {
    Operand hull{.range = entries.front().range};
    for (const Entry& entry : entries) hull.range.end = std::max(hull.range.end, entry.range.end);
    return hull;
  }
  Operand hull = *entries.front().operand;
  for (const Entry& entry : entries) {
    for (std::size_t axis = 0; axis < hull.shape.size(); ++axis) {
      const std::int64_t end = std::max(hull.end_along(axis), entry.operand->end_along(axis));
      hull.offset[axis] = std::min(hull.offset[axis], entry.operand->offset[axis]);
      hull.shape[axis] = end - hull.offset[axis];
    }
  }
  return hull;
}

// The border between two tensors that is nearest to the middle.
std::size_t ViewIndex::halve_tensors(std::span<const Entry> sorted) {
  const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), sorted[sorted.size() / 2], tensor_less);
  const auto before = static_cast<std::size_t>(first - sorted.begin());
  const auto after = static_cast<std::size_t>(sorted.end() - last);
  return before > after ? before : sorted.size() - after;
}

// Along the axis on which a typical view covers the least of the hull, so that the halves overlap little.
std::size_t ViewIndex::halve_views(std::span<Entry> views, const Operand& hull) {
  constexpr std::size_t kSamples = 16;
  std::vector<double> cover(hull.shape.size());
  for (std::size_t at = 0; at < views.size(); at += 1 + views.size() / kSamples) {
    for (std::size_t axis = 0; axis < cover.size(); ++axis) {
      cover[axis] += static_cast<double>(views[at].operand->shape[axis]) / static_cast<double>(hull.shape[axis]);
    }
  }
  const auto axis = std::ranges::min_element(cover) - cover.begin();
  const auto middle = views.begin() + std::ssize(views) / 2;
  std::ranges::nth_element(views, middle, {}, [axis](const Entry& view) { return view.operand->offset[axis]; });
  return views.size() / 2;
}

void ViewIndex::add_branch(std::span<Entry> entries) {
  const std::size_t own = branches_.size();
  const Operand& hull = branches_.emplace_back(Branch{hull_of(entries), entries}).hull;
  if (entries.size() <= kLeafSize) return;
  const std::size_t middle = hull.shape.empty() ? halve_tensors(entries) : halve_views(entries, hull);
  add_branch(entries.first(middle));
  branches_[own].second_half = branches_.size();
  add_branch(entries.subspan(middle));
}

void ViewIndex::find_under(std::size_t branch, std::span<const Operand* const> wanted, Mask mask,
                           const Visitor& visit) const {
  const Branch& here = branches_[branch];
  mask = narrowed(mask, wanted, [&](const Operand& each) { return overlap_of(here.hull, each).has_value(); });
  if (mask == 0) return;
  if (here.second_half != 0) {
    find_under(branch + 1, wanted, mask, visit);
    find_under(here.second_half, wanted, mask, visit);
    return;
  }
  for (const Entry& entry : here.entries) {
    const Mask overlapping = narrowed(mask, wanted, [&](const Operand& each) {
      return entry.range.overlaps(each.range) && overlap_of(*entry.operand, each).has_value();
    });
    if (overlapping != 0) visit(entry.index, overlapping);
  }
}

}  // namespace datadump::trace
