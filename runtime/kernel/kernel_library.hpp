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

// Calls `function` for each block in turn, and returns the first result that is not 0.
std::uint32_t run_blocks(Function& function, Launch launch);

class Library {
 public:
  // `path` names a file; no search path applies.
  static Result<Library> open(const std::filesystem::path& path);

  // Only the library's own functions count: a kernel called "exp" or "div" is never the C library's.
  [[nodiscard]] Result<Function*> find(const std::string& name) const;

 private:
  explicit Library(SharedLibrary library) : library_(library) {}

  SharedLibrary library_;
};

}  // namespace datadump::kernel
