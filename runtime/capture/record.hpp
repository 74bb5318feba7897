// One file of a dump, resolved and not yet stored.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/capture/memory.hpp"
#include "runtime/capture/op.hpp"
#include "runtime/format/pack.hpp"

namespace datadump::capture {

// It owns all but the bytes of its tensors.
struct Record {
  std::string directory;                // the model's; a pack lies here
  std::uint32_t depth = 0;              // how far that is below the dump_path
  std::optional<std::uint64_t> step{};  // the file lies in the sub-directory of this name
  std::uint64_t time_us = 0;
  // The file's name; or with `clashes`, what to try after that many names were taken.
  std::function<Result<std::string>(std::uint64_t clashes)> name = nullptr;
  std::string mapped_name{};  // what a mapping.csv says for `name`, if one does

  // With `columns`, the head is followed by a CSV with a row for each part. Otherwise, by the bytes of each part.
  std::optional<StatisticSet> columns{};
  Buffer head{};
  std::vector<pack::Part> parts{};
  // Where the bytes of each part are; empty for statistics. A part that has its hash already is a weight. It needs no
  // bytes if it is left out, or if an earlier record had them.
  std::vector<Region> payloads{};
  const Memory* device = nullptr;  // what reads those on the device
  bool is_copy = false;            // the payloads are in memory of ours, which is readable and does not change
  bool may_hold_caches = false;    // so its parts may have most of their rows in common with earlier ones

  void set_head(std::string_view text) { head.assign(bytes_of(text).begin(), bytes_of(text).end()); }
  [[nodiscard]] std::string step_directory() const;
  // It stops at the largest number, for the sizes of a dump info may be any.
  [[nodiscard]] std::uint64_t payload_size() const;
  // No less than the rest takes in memory, in a file or in a pack.
  [[nodiscard]] std::uint64_t description_size() const;

  // As Memory::read_pieces(). A failure names the part.
  Outcome read_part(std::size_t part, const std::function<Outcome(Bytes)>& consume) const;
  // Copies the payloads to `into`, which has payload_size() bytes, and refers to them there.
  Outcome copy_payloads(std::span<std::byte> into);
  // So that a later change of the working directory does not move it.
  Outcome make_directory_absolute();
};

struct Measures {
  bool statistics = false;  // if the part's type has any; its size must then be whole elements
  bool l2_norm = false;
  bool hash = false;
};

// Reads a part once, and adds to its description what is asked for. A failure names the part.
Outcome measure(Record& record, std::size_t part, Measures measures);

}  // namespace datadump::capture
