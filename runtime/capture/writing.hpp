// What every writer of dumps does with a FileSystem, and how it words a failure.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "runtime/capture/file_system.hpp"
#include "runtime/support/bytes.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::capture {

// Returns the descriptor that `open` gives for a file in `directory`. The directory nearly always exists, so it is made
// only after `open` has failed, which is then called once more.
Result<int> open_in(FileSystem& files, const std::string& directory, const std::function<int()>& open);

// Uses up `pieces`. Fails with datadump_address_invalid if the process cannot read one of them.
Outcome write_all(FileSystem& files, int descriptor, std::span<iovec> pieces, const std::string& directory);

// For the negated errno of a call on a file in `directory`.
Outcome write_failure(const std::string& directory, int result);

inline iovec piece(Bytes bytes) { return {const_cast<std::byte*>(bytes.data()), bytes.size()}; }

}  // namespace datadump::capture
