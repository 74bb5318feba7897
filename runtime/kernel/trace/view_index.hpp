// Which operands can touch the same memory, without comparing every pair.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "runtime/kernel/trace/task.hpp"

namespace datadump::trace {

// For operands whose views are not empty, and whose offsets and extents add up without overflow.
std::optional<Overlap> overlap_of(const Operand& a, const Operand& b);

// A tree that divides operands first by their raw tensor, and then by their place in it.
class ViewIndex {
 public:
  // A bit for each of up to 64 operands that are looked up together.
  using Mask = std::uint64_t;
  using Visitor = std::function<void(std::size_t index, Mask overlapping)>;

  // Not empty. The operands must outlive the index.
  explicit ViewIndex(std::span<const Operand* const> operands);

  // Visits each operand that overlaps any of `wanted`, by the index that it had at the start.
  void find(std::span<const Operand* const> wanted, const Visitor& visit) const;

 private:
  struct Entry {
    Range range;  // the operand's, kept here because most questions end with it
    const Operand* operand = nullptr;
    std::size_t index = 0;
  };
  // Its first half is the next node.
  struct Branch {
    Operand hull;  // only a range, with no shape, unless all entries are of one tensor
    std::span<const Entry> entries;
    std::size_t second_half = 0;  // 0 in a leaf
  };

  static bool tensor_less(const Entry& a, const Entry& b);
  static Operand hull_of(std::span<const Entry> entries);
  static std::size_t halve_tensors(std::span<const Entry> sorted);
  static std::size_t halve_views(std::span<Entry> views, const Operand& hull);

  void add_branch(std::span<Entry> entries);
  void find_under(std::size_t branch, std::span<const Operand* const> wanted, Mask mask, const Visitor& visit) const;

  std::vector<Entry> entries_;
  std::vector<Branch> branches_;
};

}  // namespace datadump::trace
