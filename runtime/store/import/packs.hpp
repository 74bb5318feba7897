// Packs. Each stands for many files in several directories, so it is read in two stages: first which directories it has
// records for, and then, directory by directory, the dumps.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/format/pack_reader.hpp"
#include "runtime/store/launch.hpp"
#include "runtime/store/remark.hpp"

namespace datadump::store {

struct Counts {
  std::size_t dumps = 0;
  std::size_t tensors = 0;

  void add(Counts more) { *this = {dumps + more.dumps, tensors + more.tensors}; }
};

// The records that one pack has for one directory.
class PackedRecords {
 public:
  explicit PackedRecords(FilePath pack) : pack_(std::move(pack)) {}

  // `can_skip` may be null.
  void add(const pack::FileEntry& entry, pack::Extent extent, CanSkip can_skip);

  [[nodiscard]] const FilePath& pack() const { return pack_; }
  [[nodiscard]] Counts counts() const { return counts_; }
  [[nodiscard]] Period period() const { return period_; }
  // Whether the task of its first record comes again later.
  [[nodiscard]] bool begins_again() const { return begins_again_; }

  // Keeps only the last record, if all can be skipped, and returns what it left out. See OpenOptions.
  Counts skip_if_allowed();

  // They are what the files that the records stand for would give, with a hash for each tensor.
  Outcome read(std::vector<Dump>& dumps) const;
  Outcome for_each_name(const std::function<void(std::string_view)>& visit) const;

 private:
  Outcome revisit(const pack::VisitRecord& visit) const;

  FilePath pack_;
  std::vector<pack::Extent> extents_;
  pack::Extent last_;
  std::size_t tensors_in_last_ = 0;
  Counts counts_;
  Period period_;
  std::optional<std::uint64_t> first_task_;
  bool begins_again_ = false;
  bool can_skip_all_ = true;
  bool all_have_inputs_ = true;
  bool all_have_outputs_ = true;
};

// By the paths of the directories, relative to the listing's root.
using PackedDirectories = std::map<std::string, std::vector<PackedRecords>>;

// Takes the packs out of the listing. Memory grows with the number of their steps, not of their records.
PackedDirectories take_packs(Listing& listing, CanSkip can_skip, std::vector<Remark>& remarks);

}  // namespace datadump::store
