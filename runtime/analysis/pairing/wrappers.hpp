// A model inside a wrapper has the wrapper's path before all its names.
#pragma once

#include <array>
#include <span>
#include <string>

#include "runtime/store/dump.hpp"

namespace datadump::analysis {

enum Side : std::uint8_t { kActual, kGolden };
template <class T>
using BySide = std::array<T, 2>;

class Wrappers {
 public:
  // Takes the dumps of each run. A path counts as a wrapper's if more calls have a namesake without it.
  explicit Wrappers(const BySide<std::span<const store::Dump* const>>& dumps);

  // The name of an operator, a module or a weight, as the bare model has it.
  [[nodiscard]] std::string_view bare(Side side, std::string_view name) const;
  // Whether it is in the wrapper, and not in the model inside.
  [[nodiscard]] bool is_outside(Side side, std::string_view name) const { return !name.starts_with(paths_[side]); }

 private:
  BySide<std::string> paths_;  // with a dot at the end, unless empty
};

}  // namespace datadump::analysis
