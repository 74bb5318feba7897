// The errors that the soak injects into one dump. Those of the disk come from libc's own functions, which this program
// defines and the plugin binds to: they are as real to it as any.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "schema/status.hpp"

namespace datadump::soak {

inline constexpr std::uint16_t kStreams = 8;

enum class Fault {
  no_directory,
  no_descriptor,
  disk_full,
  write_error,
  short_writes,
  interrupted,
  close_error,
  rename_error,
  no_rename_flag,
  torn_row,
  copy_error,
};

constexpr bool is_of_the_disk(Fault fault) { return fault != Fault::copy_error; }

struct FaultRow {
  Fault value;
  std::string_view name;
  Status status;  // of a dump that it hits; ok where the plugin has to cope
};

inline constexpr std::array kFaults{
    FaultRow{Fault::no_directory, "mkdir: ENOSPC", Status::datadump_create_dir_failed},
    FaultRow{Fault::no_descriptor, "open: EMFILE", Status::datadump_open_file_failed},
    FaultRow{Fault::disk_full, "writev: a part, then ENOSPC", Status::datadump_write_file_failed},
    FaultRow{Fault::write_error, "writev: EIO", Status::datadump_write_file_failed},
    FaultRow{Fault::short_writes, "writev: short writes", Status::ok},
    FaultRow{Fault::interrupted, "writev: EINTR", Status::ok},
    FaultRow{Fault::close_error, "close: EIO", Status::datadump_write_file_failed},
    FaultRow{Fault::rename_error, "renameat2: EIO", Status::datadump_write_file_failed},
    FaultRow{Fault::no_rename_flag, "renameat2: EINVAL", Status::ok},
    FaultRow{Fault::torn_row, "writev: a part of a row of mapping.csv", Status::datadump_write_file_failed},
    FaultRow{Fault::copy_error, "drvMemcpy", Status::datadump_address_invalid},
};

// A fault that lasts for one dump.
struct Injection {
  const FaultRow* fault = nullptr;
  std::uint64_t bytes = 0;  // what the disk still takes, or takes at a time
  bool fired = false;

  [[nodiscard]] bool is(Fault value) const { return fault != nullptr && fault->value == value; }
};

// Call it once, before any dump.
void set_dump_root(std::string root);
std::string directory_of(std::uint16_t stream);

// Applies `injection` to what is written in the stream's directory from now on; null applies none.
void arm(std::uint16_t stream, Injection* injection);

}  // namespace datadump::soak
