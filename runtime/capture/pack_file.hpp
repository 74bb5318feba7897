// One pack, as its only writer has it.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "runtime/capture/file_system.hpp"
#include "runtime/format/pack.hpp"

namespace datadump::capture {

// While it is open, it holds the lock by which readers know that it grows. For one thread at a time.
class PackFile {
 public:
  // The file is made by the first open(). If it is there, it must be one that `stem` was used for before.
  PackFile(FileSystem& files, std::string directory, std::string stem)
      : files_(files), directory_(std::move(directory)), stem_(std::move(stem)) {}
  PackFile(const PackFile&) = delete;
  PackFile& operator=(const PackFile&) = delete;
  ~PackFile();

  [[nodiscard]] const std::string& directory() const { return directory_; }
  [[nodiscard]] std::string path() const;
  // These two are valid while it is open. Offsets stay good for as long as the edition is the same; no two packs of a
  // process ever have the same one.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::uint64_t edition() const { return edition_; }
  // Begins another edition, for a record whose tensors were noted as being in the pack, and that is not written.
  void forget_places();

  // Opens it unless it is open. With `look_again`, it notices if the file has been deleted, and makes a new one.
  Outcome open(bool look_again);

  // Appends a record: the frame, the entry and `payloads`, and then what `write_rest` passes to its argument. On
  // failure, all of that is taken back.
  using WriteRest = std::function<Outcome(const std::function<Outcome(Bytes)>& write)>;
  Outcome append(const pack::FileEntry& entry, std::span<const Bytes> payloads, const WriteRest& write_rest = nullptr);

  // If it `is_whole`, an end record tells readers so. It may be opened again, which takes that record back.
  Outcome close(bool is_whole);

  // How much all of its editions have grown.
  [[nodiscard]] std::uint64_t written() const { return written_; }

 private:
  Outcome write(std::span<iovec> pieces, std::uint64_t& count);
  void take_back_end();
  void take_back();
  void abandon();

  FileSystem& files_;
  const std::string directory_;
  const std::string stem_;
  std::uint64_t restarts_ = 0;
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
  std::uint64_t edition_ = 0;
  std::uint64_t written_ = 0;
};

}  // namespace datadump::capture
