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

Result<std::shared_ptr<const InputFile>> SharedFile::open() const {
  const std::scoped_lock lock(mutex_);
  if (auto held = open_.lock()) return held;
  auto file = InputFile::open(path_->c_str());
  if (!file) return file.error().in(*path_);
  auto held = std::make_shared<const InputFile>(std::move(*file));
  open_ = held;
  return held;
}

Outcome Checksum::verify() const {
  const std::string& path = file_->path();
  if (state_ == State::unknown) {
    const auto file = file_->open();
    if (!file) return file.error();
    if (crc() != nullptr) {
      const auto found = crc_of_range(**file, offset_, size_);
      if (!found) return found.error().in(path);
      state_ = *found == crc()->value ? State::sound : State::wrong_crc;
    } else {
      const Outcome checked = pack::check_bytes(**file, offset_, size_, std::get<Hash>(expected_));
      if (!checked) return checked.in(path);
      state_ = State::sound;
    }
  }
  return state_ == State::sound ? Outcome() : wrong_crc(crc()->member).of_file(path).in(path);
}

std::uint32_t crc_of(Bytes bytes, std::uint32_t of_earlier_bytes) {
  return bytes.empty() ? of_earlier_bytes : ::libdeflate_crc32(of_earlier_bytes, bytes.data(), bytes.size());
}

Outcome wrong_crc(std::string_view member) {
  return refuse(ProblemKind::damaged, "{} is damaged: its bytes do not have the CRC that the archive lists", member);
}

}  // namespace datadump::store
