#include "runtime/commands/tensor_export.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/output_file.hpp"
#include "runtime/tensor/npy.hpp"

namespace datadump::analysis {
namespace {

using store::Tensor;

constexpr std::uint64_t kMinWriteSize = std::uint64_t{1} << 20;
constexpr std::uint64_t kMaxSlabSize = std::uint64_t{1} << 30;

Format format_of(const Layout& layout) { return format_from_label(layout.order()).value_or(Format::nd); }

Result<LogicalLayout> layout_with_shape(const Tensor& tensor, std::optional<Format> format, const Shape& shape) {
  Geometry geometry = tensor.geometry;
  geometry.original_shape = shape;
  if (format && !axis_order(*format).empty()) geometry.original_format = format;
  LogicalLayout logical = store::logical_layout(tensor, geometry);
  if (!logical.as_stored && logical.layout.shape() == shape) return logical;
  if (!is_tiled(geometry.format) && !tensor.storage.column_major && tensor.storage.strides.empty() &&
      element_count(shape) == logical.layout.count()) {
    return LogicalLayout{Layout::row_major(shape)};
  }
  return failure(Status::invalid_param, "{} {} cannot be laid out as {}", format_label(geometry.format),
                 shape_text(geometry.shape), shape_text(shape));
}

Result<Export> tiled_export(const Tensor& tensor, const Layout& source) {
  const std::uint64_t c0 = code_width(tensor.data_type) == 1 ? 32 : 16;
  auto tiled = as_fractal_z(source.shape(), source.order(), tensor.geometry.groups, c0);
  if (!tiled) {
    return failure(Status::invalid_param, "FRACTAL_Z is made of NCHW, NHWC or HWCN with whole groups, not of {} {}",
                   format_label(format_of(source)), shape_text(source.shape()));
  }
  return Export{source, tiled->shape, Format::fractal_z, std::move(tiled->layout)};
}

// The result is made in pieces that are independent of each other.
class Pieces {
 public:
  Pieces(const store::TensorReader& reader, const Export& arrangement) : reader_(reader), tiles_(arrangement.tiles) {
    total_ = *element_count(arrangement.shape);
    size_ = tiles_ ? channels().tile_stride : std::max(reader.chunk_size(), kMinWriteSize / code_width(reader.type()));
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::uint64_t count() const { return (total_ + size_ - 1) / size_; }

  Outcome make(std::uint64_t piece, Buffer& codes) const {
    return tiles_ ? make_slab(piece, codes)
                  : reader_.read(piece * size_, std::min(size_, total_ - piece * size_), codes);
  }

 private:
  [[nodiscard]] const Axis& channels() const { return tiles_->axes()[tiles_->order().find('C')]; }

  // A piece of a FRACTAL_Z is one tile of channels of one set of groups.
  Outcome make_slab(std::uint64_t piece, Buffer& slab) const {
    const std::size_t width = code_width(reader_.type());
    const std::size_t n = tiles_->order().find('N');
    const std::size_t c = tiles_->order().find('C');
    const Groups& groups = tiles_->groups();
    const std::uint64_t slabs_per_set = groups.set_stride / size_;
    const auto first_channel = static_cast<std::int64_t>(piece % slabs_per_set * channels().tile);
    const auto extent = static_cast<std::int64_t>(channels().extent);
    slab.assign(size_ * width, std::byte{0});

    Buffer codes;
    const std::uint64_t first_group = piece / slabs_per_set * groups.per_set;
    for (std::uint64_t group = first_group; group < std::min(first_group + groups.per_set, groups.count); ++group) {
      const std::int64_t start = first_channel - static_cast<std::int64_t>(group - first_group) * extent;
      Box box{Shape(tiles_->axes().size()), tiles_->shape()};
      box.count[n] /= static_cast<std::int64_t>(groups.count);
      box.start[n] = static_cast<std::int64_t>(group) * box.count[n];
      box.start[c] = std::max<std::int64_t>(start, 0);
      box.count[c] = std::min(start + static_cast<std::int64_t>(channels().tile), extent) - box.start[c];
      if (box.count[c] <= 0) continue;
      if (Outcome read = reader_.read(box, codes); !read) return read;
      tiles_->for_each_copy(box, [&](const StridedCopy& copy) {
        StridedCopy back = copy.reversed();
        back.to -= piece * size_;
        copy_elements(back, width, codes.data(), slab.data());
      });
    }
    return {};
  }

  const store::TensorReader& reader_;
  const std::optional<Layout>& tiles_;
  std::uint64_t total_;
  std::uint64_t size_;
};

}  // namespace

Export stored_export(const Tensor& tensor) {
  const Layout layout = store::stored_layout(tensor);
  if (store::has_values(tensor) || !tensor.is_operand()) return {layout, layout.shape(), tensor.geometry.format};
  return {.source = layout,
          .shape = layout.shape(),
          .note = fmt::format("the values of {} are not established, so its bytes are written",
                              store::type_label(tensor.data_type))};
}

Result<Export> plan_export(const Tensor& tensor, std::optional<Format> format, const std::optional<Shape>& shape) {
  if (!store::has_values(tensor) || (format == tensor.geometry.format && is_tiled(*format)))
    return stored_export(tensor);
  auto logical = shape ? layout_with_shape(tensor, format, *shape) : store::logical_layout(tensor);
  if (!logical) return logical.error();
  Layout& layout = logical->layout;
  if (logical->as_stored && format) return failure(Status::invalid_param, "{}; give --shape", logical->doubt);
  if (logical->as_stored) return Export{layout, layout.shape(), tensor.geometry.format, {}, logical->doubt};
  if (format == Format::fractal_z) return tiled_export(tensor, layout);

  const std::string_view order = format ? axis_order(*format) : "";
  if (format && order.empty() && format != Format::nd) {
    return failure(Status::invalid_param, "{} cannot be written; ND, FRACTAL_Z and axis orders such as NCHW can",
                   format_label(*format));
  }
  if (auto transposed = layout.transposed(order)) layout = std::move(*transposed);
  if (!order.empty() && layout.order() != order && layout.axes().size() >= order.size()) {
    logical->doubt = fmt::format("its axes are not those of {}, so their order is kept", order);
  }
  return Export{layout, layout.shape(), format_of(layout), {}, logical->doubt};
}

Outcome write_export(const Tensor& tensor, const Export& arrangement, DataType type, bool as_npy,
                     const std::filesystem::path& path) {
  const auto reader = store::TensorReader::open(tensor, arrangement.source);
  if (!reader) return reader.error();
  const Pieces pieces(*reader, arrangement);
  if (pieces.size() * code_width(type) > kMaxSlabSize) {
    return failure(Status::invalid_param, "{}: one tile of channels would pass {} MiB", path.native(),
                   kMaxSlabSize >> 20);
  }
  auto file = OutputFile::create(path);
  if (!file) return file.error();
  const std::string header = as_npy ? npy_header(type, arrangement.shape) : "";
  Outcome outcome = file->write(header);

  // Each thread keeps its buffers from piece to piece.
  std::atomic<std::uint64_t> next = outcome ? 0 : pieces.count();
  std::mutex mutex;
  parallel_for(std::min<std::uint64_t>(pieces.count(), kMaxExportThreads), [&](std::size_t) {
    Buffer codes;
    Buffer scratch;
    for (std::uint64_t piece = next++; piece < pieces.count(); piece = next++) {
      Outcome done = pieces.make(piece, codes);
      if (done) {
        const Bytes elements = type == reader->type() ? Bytes(codes) : as_numpy_type(reader->type(), codes, scratch);
        done = file->write_at(header.size() + piece * pieces.size() * code_width(type), elements);
      }
      if (done) continue;
      next = pieces.count();
      const std::lock_guard lock(mutex);
      outcome = std::move(done);
    }
  });
  return outcome ? file->commit() : outcome;
}

}  // namespace datadump::analysis
