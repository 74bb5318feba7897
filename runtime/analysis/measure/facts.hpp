// Questions about a tensor that several rules and commands ask. Each is answered here alone; masks have masks.hpp.
#pragma once

#include <span>

#include "runtime/analysis/measure/row.hpp"
#include "runtime/analysis/measure/types.hpp"

namespace datadump::analysis {

// The coarser of the two sides'.
DataType coarser_type(const Row& row);

// Whether it is a float32 output, and either side's device may have computed it about as float16.
bool is_lowered(const Row& row);

// What the elements stand for. An index is also a count or a flag: anything that must be exact.
enum class Content { real, quantised, index };
// Integers are quantised by the company that they keep: `from_reals` says that real numbers went into them, and
// `inputs` are what their operator read.
Content content_of(const Row& row, bool from_reals = false, std::span<const Row* const> inputs = {});

// Whether an input is not what its source holds. On a direct edge, it was then overwritten.
bool differs_from_source(const Edge& edge);
// The same from known statistics. NaN and Inf hide the other values from those; `looks_behind` then reads both again.
bool differs_from_source(const Edge& edge, const Statistics& read, const Statistics& written, bool looks_behind);

// A statistics file may have no counts, but its other numbers can give NaN and Inf away.
bool has_non_finite(const Statistics& statistics);
bool has_nan(const Statistics& statistics);
// Whether a float16 tensor reaches 65504, as those of chips that saturate instead of overflowing do.
bool is_at_float16_limit(DataType type, const Statistics& statistics);
// The largest magnitude but for NaN. 0 if there is none.
double magnitude_of(const Statistics& statistics);

}  // namespace datadump::analysis
