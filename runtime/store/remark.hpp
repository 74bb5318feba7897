// What is to be said about a run, apart from its dumps.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/store/listing.hpp"

namespace datadump::store {

struct Remark {
  enum class Kind {
    note,
    damage,     // this and those below are errors
    cut_short,  // the end is missing
    holes,      // any part may be missing
  };

  Kind kind;
  std::string text;
  // These tell which recording it is about, if the tree has several.
  std::string directory = {};  // relative to the listing's root
  std::uint64_t time_us = 0;   // 0 if it is about all
  FilePath pack = {};
};

// For each of the listing's marks.
std::vector<Remark> read_marks(const Listing& listing);

// For a stop note with this name and text. `where` is for the user.
Remark stop_note_remark(std::string_view name, std::string_view text, std::string_view where);

}  // namespace datadump::store
