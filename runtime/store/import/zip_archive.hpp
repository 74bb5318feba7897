// Reads zip archives, such as .npz and .pt files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/store/dump.hpp"
#include "runtime/support/bytes.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::store {

inline constexpr std::size_t kMaxZipMembers = 1'000'000;
inline constexpr std::uint64_t kMaxInflatedSize = std::uint64_t{16} << 30;

struct ZipMember {
  std::string name;
  std::uint64_t size = 0;  // once inflated
  bool is_stored = false;
  std::uint64_t offset = 0;  // of its bytes in the archive, which is long enough for a stored one

  std::uint64_t entry_offset = 0;  // these two find it again
  std::uint64_t number = 0;

  std::optional<std::uint32_t> crc = {};  // without one, a stored member is not checked
};

[[nodiscard]] bool starts_like_zip(Bytes start);

// In the order of the archive's directory. No failure repeats the path.
Result<std::vector<ZipMember>> list_zip(const std::string& path);

// Its first `most` bytes. If that is all of it, its CRC is checked.
Result<Buffer> read_zip_member(const std::string& path, const ZipMember& member, std::uint64_t most = UINT64_MAX);

// Where the member's bytes are, with what checks them when they are read. Its file is left for the caller to set.
Storage storage_of_member(const FilePath& path, const ZipMember& member);

}  // namespace datadump::store
