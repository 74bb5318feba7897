#include "runtime/commands/merge_views.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <tuple>

#include <fmt/ranges.h>

#include "runtime/format/tdump_file.hpp"
#include "runtime/format/tdump_window.hpp"
#include "runtime/support/output_file.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/sources.hpp"
#include "runtime/tensor/codes.hpp"
#include "runtime/tensor/npy.hpp"

namespace datadump::analysis {
namespace {

constexpr std::uint64_t kMergedPieceSize = std::uint64_t{2} << 20;
constexpr std::uint64_t kPayloadReadSize = std::uint64_t{64} << 10;

// Not the dump's place: files that the user names one by one have a place each.
std::string directory_of(const std::string& path) { return std::filesystem::path(path).parent_path(); }

struct RawView {
  const store::Dump* dump;
  const store::Tensor* tensor;
  tdump::Description file;

  // What the views of one raw tensor have in common.
  [[nodiscard]] auto raw_key() const {
    const tdump::Head& head = file.head;
    return std::tuple(directory_of(*tensor->storage.file), head.origin.raw_magic, head.window.address, head.origin.type,
                      file.bits, head.window.raw_shape);
  }
};

// Each list is one raw tensor's, earliest first; and so are the lists, by their first.
std::vector<std::vector<RawView>> group_views(const std::vector<const store::Dump*>& dumps, const store::Filter& filter,
                                              std::vector<std::string>& errors) {
  std::vector<RawView> views;
  for (const store::Dump* dump : dumps) {
    for (const store::Tensor& tensor : dump->tensors) {
      if (!dump->holds_views() || !filter.keeps(tensor) || !tensor.problem.empty()) continue;
      const std::string& path = *tensor.storage.file;
      const auto opened = InputFile::open(path.c_str());
      auto file = opened ? tdump::describe_file(*opened, path) : opened.error();
      if (file) views.push_back({dump, &tensor, std::move(*file)});
      if (!file) errors.push_back(file.error().in(path).reason());
    }
  }
  std::ranges::stable_sort(views, {}, [](const RawView& view) { return view.file.head.window.stamp.time; });
  std::vector<std::vector<RawView>> groups;
  std::map<decltype(views[0].raw_key()), std::size_t> numbers;
  for (RawView& view : views) {
    const auto [number, is_new] = numbers.try_emplace(view.raw_key(), groups.size());
    if (is_new) groups.emplace_back();
    groups[number->second].push_back(std::move(view));
  }
  return groups;
}

// Hands out parts of a view's payload from front to back. The file is opened only if one is asked for.
class PayloadReader {
 public:
  explicit PayloadReader(const RawView& view) : view_(view) {}

  // The bytes stay valid until the next call.
  Result<Bytes> read(std::uint64_t begin, std::uint64_t end) {
    if (end > start_ + buffer_.size()) {
      const std::string& path = *view_.tensor->storage.file;
      if (!file_) file_ = InputFile::open(path.c_str());
      start_ = begin;
      buffer_.resize(std::min(std::max(end - begin, kPayloadReadSize), view_.file.payload_size - begin));
      const Outcome filled = *file_ ? (*file_)->read_at(view_.file.head_size + begin, buffer_) : file_->error();
      if (!filled) return filled.in(path);
    }
    return Bytes(buffer_).subspan(begin - start_, end - begin);
  }

 private:
  const RawView& view_;
  std::optional<Result<InputFile>> file_;
  std::uint64_t start_ = 0;
  Buffer buffer_;
};

// Consecutive elements of a raw tensor, as its views count them.
class RawPiece {
 public:
  RawPiece(std::uint64_t first, std::uint64_t count, unsigned bits) : first_(first), count_(count), bits_(bits) {}

  Outcome copy_in(const RawView& view) {
    PayloadReader payload(view);
    Outcome outcome;
    tdump::for_each_row(view.file.head.window, first_, first_ + count_ - 1, [&](const tdump::Row& row) {
      if (!outcome) return;
      const auto bytes = payload.read(row.in_view * bits_ / 8, ((row.in_view + row.count) * bits_ + 7) / 8);
      if (!bytes) outcome = bytes.error();
      if (!bytes) return;
      allocate();
      tdump::copy_row(bits_, *bytes, row.in_view * bits_ % 8 / bits_, bytes_, row.in_raw - first_, row.count);
      std::memset(&covered_[row.in_raw - first_], 1, row.count);
    });
    return outcome;
  }

  [[nodiscard]] bool is_untouched() const { return bytes_.empty(); }
  [[nodiscard]] bool is_covered() const { return !is_untouched() && covered_.find('\0') == std::string::npos; }
  Bytes bytes() {
    allocate();
    return bytes_;
  }

 private:
  void allocate() {
    if (!is_untouched()) return;
    bytes_.resize((count_ * bits_ + 7) / 8);
    covered_.resize(count_);
  }

  std::uint64_t first_;
  std::uint64_t count_;
  unsigned bits_;
  Buffer bytes_;
  std::string covered_;  // a flag for each element
};

// Writes elements of `type`, of which `packed` has up to `count`, as NumPy holds them.
Outcome write_elements(const OutputFile& file, std::uint64_t offset, DataType type, Bytes packed, std::uint64_t count) {
  Buffer codes;
  if (const unsigned bits = *describe(type)->bits; bits < 8) {
    codes.resize(std::min<std::uint64_t>(count, packed.size() * 8 / bits));
    unpack_codes(type, packed, 0, codes);
    packed = codes;
  }
  Buffer widened;
  return file.write_at(offset, as_numpy_type(type, packed, widened));
}

Result<ConvertedFile> merge_group(const std::vector<RawView>& views, const std::filesystem::path& path,
                                  std::vector<std::string>& notes) {
  const tdump::Description& first = views[0].file;
  const Shape& raw_shape = first.head.window.raw_shape;
  const auto size = tdump::packed_size(raw_shape, first.bits);
  if (!size || *size > kMaxMergedSize) {
    return refuse("{}: its raw tensor, [{}], is above the limit of {} GiB", *views[0].tensor->storage.file,
                  fmt::join(raw_shape, ", "), kMaxMergedSize >> 30);
  }
  const bool has_values = numpy_type(first.data_type()).has_value();
  const DataType type = has_values ? first.data_type() : DataType::int8;
  const Shape shape = has_values ? first.in_elements(raw_shape) : Shape{static_cast<std::int64_t>(*size)};
  const DataType saved_type = *numpy_type(type);

  auto file = OutputFile::create(path);
  if (!file) return file.error();
  const std::string header = npy_header(saved_type, shape);
  if (Outcome written = file->write(header); !written) return written;

  const std::uint64_t total = *element_count(raw_shape);
  const std::uint64_t step = kMergedPieceSize * 8 / first.bits;
  bool is_covered = true;
  for (std::uint64_t start = 0; start < total; start += step) {
    RawPiece piece(start, std::min(step, total - start), first.bits);
    for (const RawView& view : views) {
      if (Outcome copied = piece.copy_in(view); !copied) return copied;
    }
    is_covered = is_covered && piece.is_covered();
    if (piece.is_untouched() && start + step < total) continue;  // a hole in a file reads as zeros
    const std::uint64_t saved = start * first.bits / *describe(type)->bits;
    const Outcome written = write_elements(*file, header.size() + saved * code_width(saved_type), type, piece.bytes(),
                                           *element_count(shape) - saved);
    if (!written) return written;
  }
  if (Outcome committed = file->commit(); !committed) return committed;
  if (!is_covered) notes.push_back(path.native() + ": the views do not cover it; the rest is 0");
  return ConvertedFile{path, views[0].dump, views[0].tensor, saved_type, shape};
}

}  // namespace

Result<ConvertResult> merge_views(std::span<const store::Run> runs, const ConvertOptions& options) {
  const SourceScope sources;
  ConvertOptions one_side = options;
  one_side.filter.role = options.filter.role.value_or(store::Role::output);
  ConvertResult result;
  for (const store::Run& run : runs) run.add_to(result.keep_alive);
  const auto dumps = dumps_to_convert(runs, one_side, result.errors);
  if (!dumps) return dumps.error();

  const auto groups = group_views(*dumps, one_side.filter, result.errors);
  const auto marks = groups.empty() ? store::Unfinished() : begin_conversion(runs, *dumps, one_side);
  if (!marks) return marks.error();

  std::map<std::pair<std::string, std::int32_t>, int> earlier;  // by directory and id
  for (const std::vector<RawView>& views : groups) {
    const store::Place* place = views[0].dump->place;
    const std::int32_t id = views[0].file.head.origin.raw_magic;
    const int number = earlier[{place->directory, id}]++;
    const std::string name = number == 0 ? fmt::format("raw_{}.npy", id) : fmt::format("raw_{}_{}.npy", id, number);
    auto merged = merge_group(views, options.output / place->directory / name, result.notes);
    merged ? result.files.push_back(std::move(*merged)) : result.errors.push_back(merged.error().reason());
  }
  end_conversion(*marks, result);
  if (!result.files.empty() || !result.errors.empty()) return result;
  return Outcome(Status::invalid_param, "there are no .tdump views to merge");
}

}  // namespace datadump::analysis
