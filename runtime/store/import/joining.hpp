// Puts together the runs of an operator that were written to several files.
#pragma once

#include <string>
#include <vector>

#include "runtime/store/dump.hpp"

namespace datadump::store {

// All take the dumps of one directory, earliest first, and leave each whole in the place of its first part.

// Files that hold one tensor each. The nth file of each of an operator's slots belongs to its nth run.
void join_tensor_files(std::vector<Dump>& dumps);

// A statistics file and a tensor file of the same name, which DATADUMP_ON_NONFINITE=dump leaves.
void join_statistics_and_tensors(std::vector<Dump>& dumps);

// A collective, or an operator that works in place, has a file of inputs from before it ran and then one of outputs.
void join_sides(std::vector<Dump>& dumps);

// The slices of FFTS+ tasks. Those that cannot be joined stay dumps of their own, and `notes` says why.
void join_slices(std::vector<Dump>& dumps, std::vector<std::string>& notes);

}  // namespace datadump::store
