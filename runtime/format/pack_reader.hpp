// Finds the whole records of a pack, which may be damaged, cut short or still growing.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "runtime/format/pack.hpp"
#include "runtime/support/input_file.hpp"

namespace datadump::pack {

// Whole records that follow each other.
struct Extent {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

// The entry's bytes are valid only during the call.
using VisitRecord = std::function<void(const FileEntry& entry, Extent extent)>;

struct Condition {
  std::vector<std::string> damage;  // a sentence for each place; none names the file
  bool is_cut_short = false;        // records may be missing at its end
  bool is_growing = false;          // a writer has it open
};

class Reader {
 public:
  // Parts up to this size are checked by walk(), which has their page anyway. Others are checked by whoever reads them.
  static constexpr std::uint64_t kSmallPart = 4096;

  // It sees the pack as it is now. Fails if the file cannot be opened, or is of a later version.
  static Result<Reader> open(const std::string& path);

  [[nodiscard]] const InputFile& file() const { return file_; }

  // Visits each record whose entry is intact and whose parts lie inside the file, except those that mark an end.
  // Memory does not grow with the pack.
  [[nodiscard]] Condition walk(const VisitRecord& visit) const;

  // Visits again what walk() found. Any thread may call it.
  Outcome revisit(Extent extent, const VisitRecord& visit) const;

 private:
  explicit Reader(InputFile file) : file_(std::move(file)) {}

  InputFile file_;
  bool has_sound_head_ = false;
};

// Fails unless these bytes of the file have this hash.
Outcome check_bytes(const InputFile& file, std::uint64_t offset, std::uint64_t size, Hash hash);

// Of a part that a walk has found and that has any, in the order of its strides. They are checked.
Result<Buffer> read_bytes(const InputFile& file, const Part& part);

}  // namespace datadump::pack
