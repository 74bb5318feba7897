// What packing and unpacking share.
#pragma once

#include "runtime/capture/memory.hpp"
#include "runtime/commands/packing.hpp"
#include "runtime/store/listing.hpp"
#include "runtime/store/unfinished.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/sources.hpp"

namespace datadump::packing {

// Lets a sink read a file, with offsets for addresses.
class FileAsMemory final : public capture::Memory {
 public:
  explicit FileAsMemory(const InputFile& file) : file_(file) {}

  [[nodiscard]] bool includes_process() const override { return false; }
  [[nodiscard]] bool copy(std::uint64_t address, std::span<std::byte> into) const override {
    return static_cast<bool>(file_.read_at(address, into));
  }

 private:
  const InputFile& file_;
};

// One pass from a source to a new directory.
struct Transfer {
  // Within a SourceScope. Lists the source, marks the new directory as incomplete, and copies the source's empty
  // directories, its marks and each mapping.csv.
  static Result<Transfer> begin(const std::filesystem::path& source, const std::filesystem::path& directory,
                                std::string_view command);

  // To the same place in the new directory. One that cannot be read is added to the errors.
  Outcome copy_file(const std::string& path);
  // The marks stay if anything was left out.
  Summary finish();

  store::Listing listing;
  std::filesystem::path directory;
  Summary summary = {};
  store::Unfinished marks = {};
  std::vector<std::string> inherited_errors = {};  // what the source's marks say
};

// The step that a directory's name stands for, if it is a number.
std::optional<std::uint64_t> step_of(const std::filesystem::path& directory);

}  // namespace datadump::packing
