#pragma once

#include <atomic>

#include "runtime/capture/file_system.hpp"
#include "runtime/capture/sink.hpp"

namespace datadump::capture {

// Writes each record as the file that CANN would. On failure no file is left, though directories may be.
// Tensors go from their own memory to the kernel without a copy.
class FileSink final : public Sink {
 public:
  explicit FileSink(FileSystem& files) : files_(files) {}

  void give_up(const Record& record, const Outcome& why) override;
  Result<std::optional<std::string>> store(Record record) override;
  [[nodiscard]] Usage usage() const override { return {records_, bytes_}; }

 private:
  FileSystem& files_;
  std::atomic<std::uint64_t> records_ = 0;
  std::atomic<std::uint64_t> bytes_ = 0;
};

}  // namespace datadump::capture
