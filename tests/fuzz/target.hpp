// Fuzz targets for the readers that are written by hand. Each is a constant in a NAME_targets.cpp:
//
//   const Target kTables("tables", {"tables/examples"}, [](Bytes input) { std::ignore = parse_table(input); });
//
// The tests give every target its seeds and some mutations of them. `tools/dev fuzz` gives it to libFuzzer.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runtime/support/bytes.hpp"

namespace datadump::fuzz {

struct Target {
  // `run` may crash or throw only if it has found a fault.
  Target(std::string own_name, std::vector<std::string> own_seeds, void (*own_run)(Bytes));

  std::string name;
  std::vector<std::string> seeds;  // files or directories under tests/vectors
  void (*run)(Bytes);

  // Sorted.
  [[nodiscard]] std::vector<std::filesystem::path> seed_files() const;
};

std::vector<const Target*>& all_targets();

// For readers of files: `input`, as the only file of a directory of this process.
std::filesystem::path file_holding(Bytes input, const std::string& name);

}  // namespace datadump::fuzz
