// A file or a tree of dumps, of any kinds, as one list of operators and their tensors.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "runtime/store/dump.hpp"
#include "runtime/store/filter.hpp"
#include "runtime/store/index.hpp"
#include "runtime/support/kept_vector.hpp"
#include "runtime/support/outcome.hpp"
#include "runtime/support/parallel.hpp"

namespace datadump::store {

struct Run {
  std::filesystem::path path = {};
  bool is_file = false;
  KeptVector<std::unique_ptr<Place>> places = {};
  // By directory, with numbers in numeric order; then by time.
  KeptVector<Dump> dumps = {};

  std::vector<std::string> errors = {};         // directories and parts of packs that could not be read
  std::vector<std::string> skipped_files = {};  // the paths of files that are no dumps
  std::vector<std::string> notes = {};
  // What OpenOptions::can_skip left out.
  std::size_t skipped_dumps = 0;
  std::size_t skipped_tensors = 0;
  std::size_t dumps_of_other_steps = 0;  // what OpenOptions::steps left out
  // A budget stopped the dumping, a pack lacks its end, or a mark says that dumps are lost. `errors` say which.
  bool is_cut_short = false;
  bool has_holes = false;       // they may be lost anywhere
  std::uint32_t processes = 0;  // the most that dumped the same steps under the same names, if several did
  std::string order_note = {};  // which order plain arrays were taken in, for whoever calls one of them the first

  // Whether dumps may be lost or damaged elsewhere than at its end.
  [[nodiscard]] bool is_incomplete() const { return has_holes || (!errors.empty() && !is_cut_short); }

  // For a result that points at this run's places, dumps or tensors.
  void add_to(KeepAlive& keep_alive) const {
    places.add_to(keep_alive);
    dumps.add_to(keep_alive);
  }
};

struct OpenOptions {
  bool use_index = true;
  Progress progress = nullptr;
  // If the index or a pack shows that this holds throughout a directory, only its latest dump is loaded. That one keeps
  // the directory's place in run order. It needs `use_index`.
  CanSkip can_skip = nullptr;
  // For tensors whose files do not say what they hold.
  std::optional<DataType> data_type = {};
  std::optional<Shape> shape = {};
  std::vector<NumberRange> steps = {};  // if there are any, other steps need not be read
};

// Reads heads only, and of several recordings only the newest. A damaged file does not fail it, but gives a Dump or a
// Tensor with a problem. A path with no dump in it does.
Result<Run> open_run(const std::filesystem::path& path, const OpenOptions& options = {});

// The dumps that `filter` keeps, in the order of the run's own. Fails if there are none.
Result<std::vector<const Dump*>> select(const Run& run, const Filter& filter);

// That failure, for a run of so many dumps.
Outcome none_selected(const std::filesystem::path& path, std::size_t dumps);

// Each model on each device keeps its order, which is by step; those are then interleaved by time.
std::vector<const Dump*> in_run_order(const std::vector<const Dump*>& dumps);

// Its notes, and one for each file that was skipped.
std::vector<std::string> notes_of(const Run& run);

// For whoever writes something of a dump, within a SourceScope: the run may have been opened before that began.
void add_to_sources(const Dump& dump);

// The problems of the run's directories, of these dumps, and of those of their tensors that `filter` keeps.
// Each names its file.
std::vector<std::string> problems_of(const Run& run, const std::vector<const Dump*>& dumps, const Filter& filter);

}  // namespace datadump::store
