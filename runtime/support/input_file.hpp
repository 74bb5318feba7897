#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>

#include "runtime/support/outcome.hpp"

namespace datadump {

// A regular file, read from front to back. Failures are invalid_param, and do not repeat the path.
class InputFile {
 public:
  static Result<InputFile> open(const std::filesystem::path& path);

  [[nodiscard]] std::uint64_t remaining() const { return remaining_; }

  // Fills all of `into`, or fails.
  Outcome read(std::span<std::byte> into);
  Result<std::string> read_text(std::size_t size);

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::unique_ptr<std::FILE, Close> file_;
  std::uint64_t remaining_ = 0;
};

}  // namespace datadump
