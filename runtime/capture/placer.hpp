// Decides where the parts of a record lie in a pack: behind its entry, or where the same bytes are already.
#pragma once

#include <deque>
#include <map>

#include "runtime/capture/pack_file.hpp"
#include "runtime/capture/record.hpp"
#include "runtime/capture/seen_tensors.hpp"

namespace datadump::capture {

// For one thread at a time.
class Placer {
 public:
  // What must follow the entry.
  struct Fresh {
    std::vector<std::size_t> parts;  // whole, unless the record `is_copy`
    std::vector<Bytes> bytes;        // if it is; they point into its payloads and into `lists`
    std::deque<Buffer> lists;        // of pieces
  };

  // Completes an entry whose parts have their hashes, for the end of `file`. Fails if a weight has no bytes there and
  // none in the record.
  Result<Fresh> place(pack::FileEntry& entry, const Record& record, const std::vector<bool>& is_weight, PackFile& file);

 private:
  // Each adds to `fresh_` what the pack lacks.
  SeenTensors::Place add_whole(std::size_t part, const Record& record);
  SeenTensors::Place add_in_pieces(Bytes bytes, std::uint64_t matrix_size);
  void add_bytes(Bytes bytes);

  SeenTensors tensors_{std::size_t{1} << 17};
  SeenTensors chunks_{std::size_t{1} << 19};
  std::map<std::array<std::uint64_t, 3>, SeenTensors::Place> weights_;  // by edition and hash; none is forgotten

  // Of the record that is being placed.
  std::uint64_t edition_ = 0, end_ = 0;
  Fresh fresh_;
};

}  // namespace datadump::capture
