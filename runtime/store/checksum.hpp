#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <variant>

#include "runtime/support/hash.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::store {

// What a zip archive's directory says of a member.
struct MemberCrc {
  std::uint32_t value = 0;
  std::string member = {};
};

// A file that many tensors lie in. It stays open for as long as anyone holds it, and is opened again after that.
class SharedFile {
 public:
  explicit SharedFile(std::shared_ptr<const std::string> path) : path_(std::move(path)) {}

  // Any thread may call it. A failure names the file.
  Result<std::shared_ptr<const InputFile>> open() const;
  [[nodiscard]] const std::string& path() const { return *path_; }

 private:
  std::shared_ptr<const std::string> path_;
  mutable std::mutex mutex_;
  mutable std::weak_ptr<const InputFile> open_;
};

// What some bytes of a file must hash to.
class Checksum {
 public:
  using Expected = std::variant<Hash, MemberCrc>;

  Checksum(std::shared_ptr<const SharedFile> file, std::uint64_t offset, std::uint64_t size, Expected expected)
      : file_(std::move(file)), offset_(offset), size_(size), expected_(std::move(expected)) {}

  // Reads them, unless an earlier call has the answer. Any thread may call it. A failure names the file.
  Outcome verify() const;

  [[nodiscard]] const SharedFile& file() const { return *file_; }
  // Null if it is a pack's hash.
  [[nodiscard]] const MemberCrc* crc() const { return std::get_if<MemberCrc>(&expected_); }

 private:
  enum class State : std::uint8_t { unknown, sound, wrong_crc };

  std::shared_ptr<const SharedFile> file_;
  std::uint64_t offset_;
  std::uint64_t size_;
  Expected expected_;
  mutable std::atomic<State> state_ = State::unknown;
};

// As zip computes it.
std::uint32_t crc_of(Bytes bytes, std::uint32_t of_earlier_bytes = 0);

// The failure for a member whose bytes have another CRC. It does not name the file.
Outcome wrong_crc(std::string_view member);

}  // namespace datadump::store
