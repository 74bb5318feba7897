// A job that is run again with the same dump_path leaves the old dumps beside the new, and those would be looked at
// first.
#pragma once

#include <string>
#include <vector>

#include "runtime/store/run.hpp"

namespace datadump::store {

// Both add a note that says so, if the run looks like that.

// Where each run has a directory that is named after its time. open_run() asks this.
void note_repeated_step(const Run& run, std::vector<std::string>& notes);
// Where the path has no time and no device, as for a TLV dump info, a second run writes into the same steps. Whoever
// gives a verdict on a run asks this.
void note_repeated_task(const Run& run, std::vector<std::string>& notes);

}  // namespace datadump::store
