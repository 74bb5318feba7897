#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "runtime/kernel/ring/records.hpp"
#include "runtime/support/output_file.hpp"

namespace datadump::ring {

// Which records are saved: the value of `dump_kernel_data`.
struct Kinds {
  bool prints = false;
  bool tensors = false;  // with their shapes
  bool assertions = false;
  bool timestamps = false;
  bool others = false;

  static constexpr Kinds all() { return {true, true, true, true, true}; }
  // A list of all, printf, tensor, assert and timestamp, with commas. An empty one saves nothing.
  static Result<Kinds> parse(std::string_view list);

  [[nodiscard]] bool keeps(RecordType type) const;
};

// Keeps each core's records in <dump_path>/<time>/asc_kernel_data_<kind>_<core>.bin. A file grows by whole records
// with each drain, so it is readable after a crash. No file of an earlier run is touched.
class Saver {
 public:
  Saver(std::filesystem::path dump_path, Kinds kinds) : dump_path_(std::move(dump_path)), kinds_(kinds) {}

  void collect(const Record& record);
  // Writes what was collected. After a failure nothing more is written.
  void append_to_file_of(const BlockHead& head);

  [[nodiscard]] const Outcome& outcome() const { return outcome_; }
  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }

 private:
  Outcome make_directory();
  Outcome append(const BlockHead& head);

  std::filesystem::path dump_path_;
  Kinds kinds_;
  std::filesystem::path directory_;
  std::map<std::string, OutputFile> files_;  // by name
  Buffer collected_;
  Outcome outcome_;
};

}  // namespace datadump::ring
