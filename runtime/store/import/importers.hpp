// Reads a file of any kind, through the first importer that claims it.
#pragma once

#include <string>
#include <vector>

#include "runtime/store/dump.hpp"
#include "runtime/store/import/importer.hpp"
#include "runtime/store/listing.hpp"

namespace datadump::store {

// None for a file that is no dump. One that cannot be read gives a Dump with a problem if it is named like a dump,
// or if it `must_be_dump`, as when the user named it.
std::vector<Dump> read_dumps(const ListedFile& file, bool must_be_dump, CanSkip can_skip = nullptr,
                             Skipped* skipped = nullptr);

// Takes out the files that are only read through another, such as the tensors of an msprobe dump.
void hide_parts(Listing& listing);

// Puts together the runs of an operator that were written to several files. It takes the dumps of one directory,
// earliest first, and leaves each whole in the place of its first part. What is odd about the parts goes to `notes`.
void merge_parts(std::vector<Dump>& dumps, std::vector<std::string>& notes);

}  // namespace datadump::store
