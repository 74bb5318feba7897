// What an importer is. There is one for each kind of file, and importers.cpp has the table of them.
#pragma once

#include <atomic>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/store/dump.hpp"
#include "runtime/support/refuse.hpp"

namespace datadump::store {

struct Listing;

// What importers have skipped.
struct Skipped {
  std::atomic<std::size_t> dumps = 0;
  std::atomic<std::size_t> tensors = 0;
};

// A file that is offered to the importers.
struct Candidate {
  FilePath path;
  std::string_view name;      // without its directory; from mapping.csv, if that has a row for it
  bool must_be_dump = false;  // the user named this very file
  // If there is one, an importer may leave out dumps for which it holds throughout. It adds them to `skipped`.
  CanSkip can_skip = nullptr;
  Skipped* skipped = nullptr;
};

// Nothing leaves the file to the next importer. An empty list claims it, and says that it holds no dump.
using Claim = std::optional<std::vector<Dump>>;

// The first two functions are called from many threads at once.
struct Importer {
  // Reads what the file says about its tensors, but not their elements. A claimed file that cannot be read gives a
  // Dump or a Tensor with a problem.
  Claim (*read)(const Candidate& file) = nullptr;

  // For a kind that spreads one run of an operator over several files. It is given the dumps of one directory, of all
  // kinds and earliest first, and leaves each whole in the place of its first part.
  void (*merge_parts)(std::vector<Dump>& dumps, std::vector<std::string>& notes) = nullptr;

  // For a kind whose file refers to others: takes those out of the listing, since `read` reads them.
  void (*hide_parts)(Listing& listing) = nullptr;
};

// Each is defined in the file of its kind.
extern const Importer kPackImporter;
extern const Importer kTdumpImporter;
extern const Importer kNpyImporter;
extern const Importer kNpzImporter;
extern const Importer kTorchImporter;
extern const Importer kSafetensorsImporter;
extern const Importer kShardIndexImporter;
extern const Importer kMsprobeImporter;
extern const Importer kMsprobeGraphImporter;
extern const Importer kMindsporeMetadataImporter;
extern const Importer kStatisticsImporter;
extern const Importer kGoldenImporter;
extern const Importer kCannImporter;
extern const Importer kRawImporter;
extern const Importer kLastResortImporter;

inline Claim claim_one(Dump dump) {
  std::vector<Dump> dumps;
  dumps.push_back(std::move(dump));
  return dumps;
}

inline Claim claim_without_dumps() { return std::vector<Dump>(); }

inline Outcome out_of_memory() { return refuse(ProblemKind::too_large, "there is not enough memory to read it"); }

// The Result of `read`, which fails if memory runs out. The caller knows the file, and can name it.
template <class Read>
auto unless_out_of_memory(const Read& read) -> decltype(read()) {
  try {
    return read();
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
}

}  // namespace datadump::store
