// Where records go. Files and the pack are sinks; the marks, the buffer and the budget each wrap another.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "runtime/capture/record.hpp"

namespace datadump::capture {

inline constexpr std::uint64_t kDiskBlock = 4096;

// What a sink has stored since it was made.
struct Usage {
  std::uint64_t records = 0;
  std::uint64_t bytes = 0;    // of disk
  std::uint64_t waiting = 0;  // at most this many more, for the records that it has taken and not yet stored
};

// The most that a record takes of the disk in any sink, its directory included.
inline std::uint64_t most_disk_for(const Record& record) {
  return record.description_size() + record.payload_size() + 2 * kDiskBlock;
}

// Safe to use from any thread, but not on both sides of a fork.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  // Whether to go on with a record of which only the directory, the step and the time are known. A sink that says no
  // has then dealt with it.
  virtual bool wants(const Record& /*record*/) { return true; }

  // For a record that is to wait in a buffer before it comes to store().
  virtual Outcome expect(const Record& /*record*/) { return {}; }
  // In place of store(), for a record that is lost. Only its directory, its step and its time need be known.
  virtual void give_up(const Record& record, const Outcome& why) = 0;

  // Has read the payloads when it returns. The result is the path of the file or the pack that has the record, the
  // directory if that is not known yet, or nothing if dumping has stopped.
  virtual Result<std::optional<std::string>> store(Record record) = 0;

  // Returns when readers can see all that was stored, as a whole run. More may be stored afterwards.
  virtual Outcome flush() { return {}; }

  [[nodiscard]] virtual Usage usage() const = 0;
};

}  // namespace datadump::capture
