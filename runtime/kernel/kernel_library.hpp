// The one way to call a kernel, on the software device and wherever else a task is run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "runtime/support/shared_library.hpp"
#include "schema/kernel_abi.hpp"

namespace datadump::kernel {

// Returns 0 for success.
using Function = std::uint32_t(const Launch* launch);

// Calls `function` once. A kernel that throws, as it does after a failed assertion, gives kTrapped.
std::uint32_t call(Function& function, const Launch& launch);

// What a block runs on. It may add to the launch, as a host does that provides debug rings.
class Cores {
 public:
  virtual ~Cores() = default;
  virtual std::uint32_t call(Function& function, Launch launch) = 0;
};

// Calls `function` for each sub-block of each block in turn, through `cores` if there are any, and returns the first
// result that is not 0.
std::uint32_t run_blocks(Function& function, Launch launch, Cores* cores = nullptr);

// How a kernel failed, to follow the words "its kernel".
std::string explain_result(std::uint32_t result);

class Library {
 public:
  // `path` names a file; no search path applies.
  static Result<Library> open(const std::filesystem::path& path);

  // Only the library's own functions count: a kernel called "exp" or "div" is never the C library's.
  [[nodiscard]] Result<Function*> find(const std::string& name) const;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  Library(SharedLibrary library, std::filesystem::path path) : library_(library), path_(std::move(path)) {}

  SharedLibrary library_;
  std::filesystem::path path_;
};

}  // namespace datadump::kernel
