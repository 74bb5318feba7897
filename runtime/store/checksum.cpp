#include "runtime/store/checksum.hpp"

#include <libdeflate.h>

#include <algorithm>

#include "runtime/format/pack_reader.hpp"
#include "runtime/support/refuse.hpp"

namespace datadump::store {
namespace {

Result<std::uint32_t> crc_of_range(const InputFile& file, std::uint64_t offset, std::uint64_t size) {
  constexpr std::uint64_t kChunk = std::uint64_t{128} << 10;
  std::uint32_t crc = 0;
  Buffer chunk;
  for (std::uint64_t done = 0; done < size; done += chunk.size()) {
    chunk.resize(std::min(kChunk, size - done));
    if (Outcome read = file.read_at(offset + done, chunk); !read) return read;
    crc = crc_of(chunk, crc);
  }
  return crc;
}

}  // namespace

Outcome Checksum::verify() const {
  if (state_ == State::unknown) {
    const auto file = InputFile::open(file_->c_str());
    if (!file) return file.error().in(*file_);
    if (crc() != nullptr) {
      const auto found = crc_of_range(*file, offset_, size_);
      if (!found) return found.error().in(*file_);
      state_ = *found == crc()->value ? State::sound : State::wrong_crc;
    } else {
      const Outcome checked = pack::check_bytes(*file, offset_, size_, std::get<Hash>(expected_));
      if (!checked) return checked.in(*file_);
      state_ = State::sound;
    }
  }
  return state_ == State::sound ? Outcome() : wrong_crc(crc()->member).of_file(*file_).in(*file_);
}

std::uint32_t crc_of(Bytes bytes, std::uint32_t of_earlier_bytes) {
  return bytes.empty() ? of_earlier_bytes : ::libdeflate_crc32(of_earlier_bytes, bytes.data(), bytes.size());
}

Outcome wrong_crc(std::string_view member) {
  return refuse(ProblemKind::damaged, "{} is damaged: its bytes do not have the CRC that the archive lists", member);
}

}  // namespace datadump::store
