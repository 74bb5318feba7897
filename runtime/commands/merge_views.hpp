// From the views in .tdump files back to their raw tensors.
#pragma once

#include "runtime/commands/convert.hpp"

namespace datadump::analysis {

// A raw tensor's size is only a claim in a head, so a damaged one could ask for any file.
inline constexpr std::uint64_t kMaxMergedSize = std::uint64_t{64} << 30;

// Writes raw_<id>.npy for each raw tensor of each directory: zeros, with the outputs that share its id and address
// copied in, clipped, in the order of their times. If the filter asks for inputs, those are merged instead. A second
// tensor with the same id is raw_<id>_1.npy. Of `options`, only the output and the filter count.
Result<ConvertResult> merge_views(std::span<const store::Run> runs, const ConvertOptions& options);

}  // namespace datadump::analysis
