#include "runtime/capture/capture.hpp"

#include <chrono>

#include "runtime/capture/file_sink.hpp"
#include "runtime/capture/make_record.hpp"
#include "runtime/capture/marking_sink.hpp"

namespace datadump::capture {

std::uint64_t wall_clock_us() {
  const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(since_1970).count();
}

Result<std::optional<std::string>> capture(Op op, TaskKey key, const Environment& environment) {
  auto begun = begin_record(op, *environment.memory);
  if (!begun) return begun.error();
  if (!*begun) return std::optional<std::string>();
  Record& record = **begun;
  record.time_us = environment.clock_us();
  MarkingSink sink(std::make_unique<FileSink>(*environment.files), *environment.files);
  Outcome made = complete_record(record, op, key, /*with_hashes=*/false);
  if (made) return sink.store(std::move(record));
  sink.give_up(record, made);
  return made;
}

}  // namespace datadump::capture
