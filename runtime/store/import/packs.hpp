// Packs. Each stands for many files in several directories, so it is read in two stages: first which directories it has
// records for, and then, directory by directory, the dumps.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/format/pack_reader.hpp"
#include "runtime/store/listing.hpp"

namespace datadump::store {

// The records of one directory, from any number of packs.
class PackedDirectory {
 public:
  // `is_unremarkable` may be null.
  void add(const FilePath& pack, const pack::FileEntry& entry, pack::Extent extent, IsUnremarkable is_unremarkable);

  struct Counts {
    std::size_t dumps = 0;
    std::size_t tensors = 0;
  };
  // Keeps only the last record, if all are unremarkable. See OpenOptions::is_unremarkable.
  Counts skip_if_unremarkable();

  // They are what the files that the records stand for would give, with a hash for each tensor.
  Outcome read(std::vector<Dump>& dumps) const;

 private:
  struct Records {
    FilePath pack;
    pack::Extent extent;
  };

  std::vector<Records> records_;
  pack::Extent last_;
  std::size_t tensors_in_last_ = 0;
  Counts total_;
  bool all_unremarkable_ = true;
  bool all_have_inputs_ = true;
  bool all_have_outputs_ = true;
};

struct Packs {
  std::map<std::string, PackedDirectory> directories;  // by their paths relative to the listing's root
  std::vector<std::string> errors;
  std::vector<std::string> notes;
  bool is_cut_short = false;
};

// Takes the packs out of the listing. Memory grows with the number of their steps, not of their records.
Packs take_packs(Listing& listing, IsUnremarkable is_unremarkable);

// The error for a stop note with this text, which lies in `directory`.
std::string cut_short_text(std::string_view directory, std::string_view note);

}  // namespace datadump::store
