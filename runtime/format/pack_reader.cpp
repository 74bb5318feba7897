#include "runtime/format/pack_reader.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "runtime/support/refuse.hpp"
#include "runtime/tensor/layout.hpp"

namespace datadump::pack {
namespace {

constexpr std::uint64_t kLeastRead = 4096;
constexpr std::uint64_t kMostRead = std::uint64_t{256} << 10;

// Reads a file forwards. It reads further ahead the longer nothing is skipped, so neither many small records nor a
// few large ones cost more than they must.
class Window {
 public:
  Window(const InputFile& file, std::uint64_t end) : file_(file), end_(end) {}

  // At least `size` bytes from `offset` on, valid until the next call. Fewer at the end, and none if they cannot be
  // read.
  Bytes from(std::uint64_t offset, std::uint64_t size) {
    size = std::min(size, end_ - offset);
    if (offset < start_ || offset + size > start_ + filled_) fill(offset, size);
    return Bytes(bytes_).first(filled_).subspan(offset - start_);
  }

  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

 private:
  void fill(std::uint64_t offset, std::uint64_t size) {
    ahead_ = offset <= start_ + filled_ + kLeastRead ? std::min(2 * ahead_, kMostRead) : kLeastRead;
    start_ = offset;
    filled_ = std::min(std::max(size, ahead_), end_ - offset);
    if (bytes_.size() < filled_) bytes_.resize(filled_);
    if (outcome_) outcome_ = file_.read_at(offset, std::span(bytes_).first(filled_));
    if (!outcome_) filled_ = 0;
  }

  const InputFile& file_;
  const std::uint64_t end_;
  Buffer bytes_;
  std::uint64_t start_ = 0;
  std::uint64_t filled_ = 0;
  std::uint64_t ahead_ = kLeastRead;
  Outcome outcome_;
};

enum class Found { record, damage, end_of_file };

struct Reading {
  Found found = Found::damage;
  std::uint64_t entry_end = 0;  // or where to look for the next frame
  std::uint64_t end = 0;
  FileEntry entry = {};
};

bool is_file_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find_first_of(std::string_view("/\0", 2)) == name.npos;
}

bool fills_its_bytes(const Part& part) {
  return part.strides.size() == part.shape.size() && is_known(type_of(part)) &&
         byte_size(type_of(part), part.shape) == part.size && part.size % *element_count(part.shape) == 0 &&
         Layout::strided(part.shape, part.strides).fills_a_block();
}

// What the hashes cannot vouch for, since anyone can compute them.
bool is_possible(const FileEntry& entry, std::uint64_t end) {
  const auto lies_inside = [&](const Part& part) {
    if (part.size == 0 || part.is_left_out) return true;
    const std::uint64_t size = is_in_pieces(part) ? *part.pieces * sizeof(wire::Piece) : part.size;
    return hash_of(part) && part.offset > 0U && *part.offset <= end && size <= end - *part.offset &&
           (!is_in_pieces(part) || part.size <= kMaxPiecedSize) && (part.strides.empty() || fills_its_bytes(part));
  };
  if (entry.content == Content::end) return true;
  if (!is_file_name(text_of(entry.name))) return false;
  if (entry.content == Content::statistics) return std::ranges::all_of(entry.parts, is_operand);
  return entry.content == Content::bytes && std::ranges::all_of(entry.parts, lies_inside);
}

Reading read_record(Window& window, std::uint64_t offset, std::uint64_t file_size) {
  const Bytes start = window.from(offset, kFrameSize);
  if (start.size() < kFrameSize) return {Found::end_of_file};
  const auto frame = frame_at(start, offset);
  if (!frame) return {Found::damage, offset + 1};

  const std::uint64_t entry_end = offset + kFrameSize + frame->entry_size;
  const Bytes whole = window.from(offset, entry_end - offset);
  if (whole.size() < entry_end - offset) return {Found::end_of_file};
  const Bytes bytes = whole.subspan(kFrameSize, frame->entry_size);
  if (!is_entry_of(*frame, bytes, offset)) return {Found::damage, entry_end};
  auto entry = FileEntry::parse(bytes);
  if (!entry) return {Found::damage, entry_end};

  const std::uint64_t stored_size = entry->stored_size.value_or(0);
  if (stored_size > file_size - entry_end) return {Found::end_of_file};
  const std::uint64_t end = entry_end + stored_size;
  if (!is_possible(*entry, end)) return {Found::damage, end};
  return {Found::record, entry_end, end, *std::move(entry)};
}

// The offset of the first frame from `offset` on, or the size of the file.
std::uint64_t next_frame(Window& window, std::uint64_t offset, std::uint64_t file_size) {
  const std::string_view magic = text_of(std::as_bytes(std::span(&kFrameMagic, 1)));
  for (Bytes bytes; (bytes = window.from(offset, kLeastRead)).size() >= kFrameSize;) {
    const std::string_view text = text_of(bytes.first(bytes.size() - kFrameSize + magic.size()));
    for (std::size_t at = text.find(magic); at != text.npos; at = text.find(magic, at + 1)) {
      if (frame_at(bytes.subspan(at), offset + at)) return offset + at;
    }
    offset += bytes.size() - kFrameSize + 1;
  }
  return file_size;
}

// The entry's bytes are no longer valid afterwards.
void check_small_parts(Window& window, const Reading& record, std::vector<std::string>& damage) {
  std::uint64_t unchecked = record.entry_end;
  for (const Part& part : record.entry.parts) {
    if (record.entry.content != Content::bytes || is_in_pieces(part) || part.offset != unchecked) continue;
    unchecked += part.size;
    if (part.size > Reader::kSmallPart) continue;
    const Bytes bytes = window.from(*part.offset, part.size);
    if (bytes.size() >= part.size && hash_128(bytes.first(part.size)) != hash_of(part))
      damage.push_back(fmt::format("the tensor in bytes {} to {} is damaged", *part.offset, unchecked - 1));
  }
}

// A writer holds a lock for as long as it has the file open. It may also have finished since we looked.
bool has_writer(const InputFile& file) {
  if (::flock(file.descriptor(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) return true;
  ::flock(file.descriptor(), LOCK_UN);
  struct stat now {};
  return ::fstat(file.descriptor(), &now) == 0 && static_cast<std::uint64_t>(now.st_size) != file.size();
}

}  // namespace

Result<Reader> Reader::open(const std::string& path) {
  auto file = InputFile::open(path.c_str());
  if (!file) return file.error();
  Reader reader(std::move(*file));
  std::array<std::byte, kFileHeadSize> bytes{};
  if (reader.file_.size() < bytes.size()) return reader;
  if (Outcome read = reader.file_.read_at(0, bytes); !read) return read;
  const auto head = FileHead::parse(bytes);
  if (head && (head->version() < kOldestVersion || head->version() > kVersion)) {
    return refuse(ProblemKind::unsupported, "the pack has version {}, and this program reads {} to {}", head->version(),
                  kOldestVersion, kVersion)
        .of_file(path);
  }
  reader.has_sound_head_ = static_cast<bool>(head);
  return reader;
}

Condition Reader::walk(const VisitRecord& visit) const {
  Condition condition;
  const std::uint64_t size = file_.size();
  if (!has_sound_head_ && size >= kFileHeadSize) condition.damage.emplace_back("it does not begin as a pack does");

  Window window(file_, size);
  bool is_whole = false;
  std::uint64_t offset = std::min<std::uint64_t>(kFileHeadSize, size);
  while (offset < size) {
    const Reading reading = read_record(window, offset, size);
    is_whole = reading.found == Found::record && reading.entry.content == Content::end;
    if (reading.found == Found::end_of_file) break;
    if (reading.found == Found::damage) {
      const std::uint64_t next = next_frame(window, reading.entry_end, size);
      condition.damage.push_back(
          fmt::format("bytes {} to {} are damaged, and what they held is lost", offset, next - 1));
      offset = next;
      continue;
    }
    if (!is_whole) visit(reading.entry, {offset, reading.end});
    check_small_parts(window, reading, condition.damage);
    offset = reading.end;
  }

  condition.is_growing = !is_whole && has_writer(file_);
  condition.is_cut_short = !is_whole && !condition.is_growing;
  // A writer takes back a record that it could not finish, so a pack that grows may end sooner than it did.
  if (!window.outcome() && !(condition.is_growing && window.outcome().kind() == ProblemKind::damaged)) {
    condition.damage.push_back(fmt::format("it cannot be read from byte {} on: {}", offset, window.outcome().reason()));
  } else if (condition.is_cut_short) {
    condition.damage.push_back(fmt::format(
        "the pack is cut short after byte {}: its writer was killed or lost a dump, or the end of the file is lost",
        offset));
  }
  return condition;
}

Outcome Reader::revisit(Extent extent, const VisitRecord& visit) const {
  Window window(file_, extent.end);
  for (std::uint64_t offset = extent.begin; offset < extent.end;) {
    const Reading reading = read_record(window, offset, extent.end);
    if (!window.outcome()) return window.outcome();
    if (reading.found != Found::record) return refuse("it has changed at byte {}", offset).of_file(file_.path());
    visit(reading.entry, {offset, reading.end});
    offset = reading.end;
  }
  return {};
}

Outcome check_bytes(const InputFile& file, std::uint64_t offset, std::uint64_t size, Hash hash) {
  Hasher hasher;
  Buffer piece;
  for (std::uint64_t done = 0; done < size; done += piece.size()) {
    piece.resize(std::min(size - done, kMostRead));
    if (Outcome read = file.read_at(offset + done, piece); !read) return read;
    hasher.add(piece);
  }
  if (hasher.result() == hash) return {};
  return refuse("the tensor in bytes {} to {} is damaged", offset, offset + size - 1).of_file(file.path());
}

Result<Buffer> read_bytes(const InputFile& file, const Part& part) {
  const auto damaged = [&] { return refuse("the tensor at byte {} is damaged", *part.offset).of_file(file.path()); };
  std::vector<Piece> pieces{{*part.offset, part.size, 1}};
  if (is_in_pieces(part)) {
    Buffer list(*part.pieces * sizeof(wire::Piece));
    if (Outcome read = file.read_at(*part.offset, list); !read) return read;
    pieces.clear();
    for (Bytes rest = list; !rest.empty(); rest = rest.subspan(sizeof(wire::Piece)))
      pieces.push_back(*Piece::load(rest.first<sizeof(wire::Piece)>()));  // any bits are one
  }
  Buffer bytes(part.size);
  std::span<std::byte> rest = bytes;
  for (const Piece& piece : pieces) {
    if (piece.size == 0 || piece.count == 0 || piece.count > rest.size() / piece.size) return damaged();
    if (Outcome read = file.read_at(piece.offset, rest.first(piece.size)); !read) return read;
    for (std::uint64_t copy = 1; copy < piece.count; ++copy)
      std::ranges::copy(rest.first(piece.size), rest.subspan(copy * piece.size).begin());
    rest = rest.subspan(piece.count * piece.size);
  }
  if (!rest.empty() || hash_128(bytes) != hash_of(part)) return damaged();
  return bytes;
}

}  // namespace datadump::pack
