// Tells the kinds of file apart, and reads what each says about its tensors.
#pragma once

#include <vector>

#include "runtime/store/dump.hpp"
#include "runtime/store/listing.hpp"

namespace datadump::store {

// None for a file that is no dump. One that cannot be read gives a Dump with a problem if it is named like a dump,
// or if it `must_be_dump`, as when the user named it.
std::vector<Dump> read_dumps(const ListedFile& file, bool must_be_dump);

}  // namespace datadump::store
