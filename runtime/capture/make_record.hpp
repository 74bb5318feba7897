// From an Op to a Record, in the two stages between which a sink may decline.
#pragma once

#include <optional>

#include "runtime/capture/record.hpp"

namespace datadump::capture {

// A record with only its directory and, if it is known without reading memory, its step.
Record record_in(const Destination& destination);

// Reads the step counter, and resolves the addresses of `op`. The record has only its directory and its step. There is
// none if the step is filtered out, or the operator is skipped as empty.
Result<std::optional<Record>> begin_record(Op& op, const Memory& memory);

// Makes the addresses of `op` direct, and gives null regions size 0.
Outcome resolve_all(Op& op, const Memory& memory);

// Adds the name and the content, for a resolved `op` that ran as task `key`. The record must have its time. Statistics
// are computed here; `with_hashes` adds the hash of each tensor to them.
Outcome complete_record(Record& record, const Op& op, TaskKey key, bool with_hashes);

}  // namespace datadump::capture
