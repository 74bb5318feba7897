#include "runtime/store/tensor_reader.hpp"

#include <algorithm>
#include <cstring>

namespace datadump::store {
namespace {

// A tensor in order is read in pieces that stay in the cache. Others need longer ones, since each is put
// together from all over the file.
constexpr std::uint64_t kPlainChunkSize = std::uint64_t{128} << 10;
constexpr std::uint64_t kGatheredChunkSize = std::uint64_t{8} << 20;

// Each piece of a tensor in Fortran order may cost a pass over its whole file, so there are only a few of them.
constexpr std::uint64_t kFortranChunks = 8;
constexpr std::uint64_t kLargestFortranChunkSize = std::uint64_t{128} << 20;

// A tensor may be in thousands of chunks, and each core reads two tensors at once.
constexpr std::size_t kMaxOpenSlices = 4;

}  // namespace

bool has_values(const Tensor& tensor) { return parts_of(tensor.data_type).has_value(); }

DataType element_type(const Tensor& tensor) { return has_values(tensor) ? tensor.data_type : DataType::int8; }

Layout stored_layout(const Tensor& tensor) {
  if (!has_values(tensor)) return Layout::row_major(Shape{static_cast<std::int64_t>(tensor.size)});
  if (tensor.storage.column_major) return Layout::column_major(tensor.geometry.shape);
  if (!tensor.storage.strides.empty()) return Layout::strided(tensor.geometry.shape, tensor.storage.strides);
  return Layout::row_major(tensor.geometry.shape, axis_order(tensor.geometry.format));
}

LogicalLayout logical_layout(const Tensor& tensor, const Geometry& geometry) {
  if (!has_values(tensor) || tensor.storage.column_major || !tensor.storage.strides.empty())
    return {stored_layout(tensor)};
  return datadump::logical_layout(geometry);
}

Shape logical_shape(const Tensor& tensor) {
  const bool has_layout = tensor.storage.file && tensor.problem.empty() && has_values(tensor);
  return has_layout ? logical_layout(tensor).layout.shape() : tensor.geometry.shape;
}

bool may_include_padding(const Tensor& tensor) {
  return is_tiled(tensor.geometry.format) && (!tensor.storage.file || logical_layout(tensor).as_stored);
}

TensorReader::TensorReader(const Tensor& tensor, Layout layout)
    : storage_(&tensor.storage), type_(element_type(tensor)), layout_(std::move(layout)) {}

Result<TensorReader> TensorReader::open(const Tensor& tensor, Layout layout) {
  TensorReader reader(tensor, std::move(layout));
  reader.memory_ = tensor.storage.memory;
  if (tensor.storage.inflate) {
    auto bytes = (*tensor.storage.inflate)();
    if (!bytes) return bytes.error().of_file(*tensor.storage.file).in(*tensor.storage.file);
    reader.memory_ = std::make_shared<const Buffer>(std::move(*bytes));
  }
  if (reader.memory_) return reader;
  if (const SharedFile* shared = tensor.storage.shared_file()) {
    auto file = shared->open();
    if (!file) return file.error();
    reader.files_.push_back(std::move(*file));
  }
  if (Outcome verified = tensor.storage.verify(); !verified) return verified;
  const auto& slices = tensor.storage.slices;
  for (std::size_t i = reader.files_.size(); i < std::clamp<std::size_t>(slices.size(), 1, kMaxOpenSlices); ++i) {
    const std::string& path = slices.empty() ? *tensor.storage.file : *slices[i].file;
    auto file = InputFile::open(path.c_str());
    if (!file) return file.error().in(path);
    reader.files_.push_back(std::make_shared<const InputFile>(std::move(*file)));
  }
  return reader;
}

std::uint64_t TensorReader::chunk_size() const {
  if (layout_.is_row_major()) return kPlainChunkSize / code_width(type_);
  const std::uint64_t wanted = storage_->column_major ? layout_.count() * code_width(type_) / kFortranChunks : 0;
  const std::uint64_t size = std::clamp(wanted, kGatheredChunkSize, kLargestFortranChunkSize);
  return layout_.aligned_count(size / std::max<std::size_t>(code_width(type_), 2));
}

Outcome TensorReader::read(std::uint64_t first, std::uint64_t count, Buffer& codes) const {
  codes.resize(count * code_width(type_));
  return layout_.is_row_major() ? read_stored(first, codes) : gather(codes, first, count);
}

Outcome TensorReader::read(const Box& box, Buffer& codes) const {
  codes.resize(*element_count(box.count) * code_width(type_));
  return gather(codes, box);
}

template <class... Part>
Outcome TensorReader::gather(Buffer& codes, const Part&... part) const {
  Outcome outcome;
  const ReadElements source = [this](std::uint64_t first, std::span<std::byte> into) {
    return read_stored(first, into);
  };
  layout_.for_each_copy(part..., [&](const StridedCopy& copy) {
    if (outcome) outcome = gather_elements(copy, code_width(type_), source, codes.data());
  });
  return outcome;
}

Outcome TensorReader::read_stored(std::uint64_t first, std::span<std::byte> codes) const {
  return storage_->slices.empty() ? read_from_file(0, first, codes) : read_slices(first, codes);
}

// What a slice gives to a stretch of the tensor is a stretch of its own file, so each is read once.
Outcome TensorReader::read_slices(std::uint64_t first, std::span<std::byte> codes) const {
  const auto& slices = storage_->slices;
  const std::size_t width = code_width(type_);
  std::uint64_t round = 0;  // elements in one turn of every slice
  for (const Storage::Slice& slice : slices) round += slice.run;

  Buffer own;
  std::uint64_t start = 0;  // of this slice's run in a round
  for (std::size_t i = 0; i < slices.size() && !codes.empty(); start += slices[i++].run) {
    const std::uint64_t run = slices[i].run;
    const auto given_before = [&](std::uint64_t element) {
      return element / round * run + std::clamp(element % round, start, start + run) - start;
    };
    const std::uint64_t begin = given_before(first);
    const std::uint64_t end = given_before(first + codes.size() / width);
    if (begin == end) continue;
    own.resize((end - begin) * width);
    if (Outcome read = read_from_file(i, begin, own); !read) return read;
    for (std::uint64_t next = begin, count = 0; next < end; next += count) {
      count = std::min(run - next % run, end - next);
      const std::uint64_t element = next / run * round + start + next % run;
      std::memcpy(&codes[(element - first) * width], &own[(next - begin) * width], count * width);
    }
  }
  return {};
}

Outcome TensorReader::read_from_file(std::size_t file, std::uint64_t first, std::span<std::byte> codes) const {
  const bool sliced = !storage_->slices.empty();
  const unsigned bits = *describe(type_)->bits;
  const std::uint64_t offset = (sliced ? storage_->slices[file].offset : storage_->offset) + first * bits / 8;
  const std::size_t skipped = first * bits % 8 / bits;
  Buffer packed(bits < 8 ? ((skipped + codes.size()) * bits + 7) / 8 : 0);
  const std::span<std::byte> into = bits < 8 ? packed : codes;
  if (memory_) {
    std::ranges::copy(std::span(*memory_).subspan(offset, into.size()), into.begin());
  } else {
    const std::string& path = sliced ? *storage_->slices[file].file : *storage_->file;
    const auto open_and_read = [&] {
      const auto opened = InputFile::open(path.c_str());
      return opened ? opened->read_at(offset, into) : opened.error();
    };
    if (const Outcome read = file < files_.size() ? files_[file]->read_at(offset, into) : open_and_read(); !read)
      return read.in(path);
  }
  if (bits < 8) unpack_codes(type_, packed, skipped, codes);
  if (storage_->big_endian) swap_byte_order(type_, codes);
  return {};
}

Result<std::optional<Statistics>> statistics_of(const Tensor& tensor) {
  if (tensor.statistics || !tensor.storage.file || !has_values(tensor)) return tensor.statistics;
  // The order plays no part, so a tensor without padding is read as it lies.
  Layout layout = logical_layout(tensor).layout;
  if (layout.count() == element_count(tensor.geometry.shape) && tensor.storage.strides.empty())
    layout = Layout::row_major(tensor.geometry.shape);
  const auto reader = TensorReader::open(tensor, std::move(layout));
  if (!reader) return reader.error();

  // The accumulator takes narrow elements packed, and they come here a byte each.
  const DataTypeRow& part = *parts_of(tensor.data_type)->type;
  const bool widens = part.bits < 8;
  const auto empty = *StatisticsAccumulator::for_type(widens ? *numpy_type(part.value) : part.value);
  const auto total =
      fold(std::array{&*reader}, empty, [&](StatisticsAccumulator& state, std::uint64_t, const auto& chunks) {
        Buffer scratch;
        state.add(widens ? as_numpy_type(part.value, chunks[0], scratch) : Bytes(chunks[0]));
      });
  if (!total) return total.error();
  Statistics statistics = total->result();
  statistics.count = reader->layout().count();
  return std::optional(statistics);
}

Result<OverflowRecord> read_overflow_record(const Tensor& tensor) {
  if (Outcome verified = tensor.storage.verify(); !verified) return verified;
  const auto file = InputFile::open(tensor.storage.file->c_str());
  Buffer block(std::min<std::uint64_t>(tensor.size, overflow::kBlockSize));
  const Outcome read = file ? file->read_at(tensor.storage.offset, block) : file.error();
  auto record = read ? OverflowRecord::parse(block) : read;
  return record ? std::move(record) : record.error().of_file(*tensor.storage.file).in(*tensor.storage.file);
}

}  // namespace datadump::store
