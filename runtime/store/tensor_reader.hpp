// Reads a tensor's elements from its files, a piece at a time, so that memory does not grow with its size.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "runtime/format/overflow_record.hpp"
#include "runtime/store/dump.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/parallel.hpp"
#include "runtime/tensor/numbers.hpp"

namespace datadump::store {

// Whether the values of its type are established. If not, it reads as a vector of its bytes, of type int8.
bool has_values(const Tensor& tensor);
DataType element_type(const Tensor& tensor);

// These are for a tensor that has bytes and no problem.
Layout stored_layout(const Tensor& tensor);
// `geometry` is the tensor's own, or that with better knowledge of the original.
LogicalLayout logical_layout(const Tensor& tensor, const Geometry& geometry);
inline LogicalLayout logical_layout(const Tensor& tensor) { return logical_layout(tensor, tensor.geometry); }

// For any tensor. It is the shape in the file if there is no logical layout.
Shape logical_shape(const Tensor& tensor);

// Whether its numbers may count padding: it is tiled, and has only statistics or no original shape that fits.
bool may_include_padding(const Tensor& tensor);

// Any thread may read. Failures name the file.
class TensorReader {
 public:
  // `tensor` must outlive the reader.
  static Result<TensorReader> open(const Tensor& tensor, Layout layout);

  [[nodiscard]] DataType type() const { return type_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] bool is_in_fortran_order() const { return storage_->column_major && !layout_.is_row_major(); }

  // How many elements to read at a time.
  [[nodiscard]] std::uint64_t chunk_size() const;

  // Both put the codes of elements into `codes`, in row-major order.
  Outcome read(std::uint64_t first, std::uint64_t count, Buffer& codes) const;
  Outcome read(const Box& box, Buffer& codes) const;

 private:
  TensorReader(const Tensor& tensor, Layout layout);

  template <class... Part>
  Outcome gather(Buffer& codes, const Part&... part) const;
  Outcome read_stored(std::uint64_t first, std::span<std::byte> codes) const;
  Outcome read_slices(std::uint64_t first, std::span<std::byte> codes) const;
  Outcome read_from_file(std::size_t file, std::uint64_t first, std::span<std::byte> codes) const;

  const Storage* storage_;
  DataType type_;
  Layout layout_;
  std::vector<std::shared_ptr<const InputFile>> files_;  // of the first few slices; the others are opened for each read
  std::shared_ptr<const Buffer> memory_;                 // in place of them
};

// Cuts the numbers below `total` into stripes, calls work(state, first, end) on a copy of `empty` for each, on as many
// cores as are idle, and merges those in order.
template <class State, class Work>
Result<State> fold_stripes(std::uint64_t total, std::uint64_t stripe, const State& empty, Work work) {
  std::vector<Result<State>> stripes(std::max<std::uint64_t>((total + stripe - 1) / stripe, 1), empty);
  parallel_for(stripes.size(), [&](std::size_t number) {
    if (Outcome done = work(*stripes[number], number * stripe, std::min(total, (number + 1) * stripe)); !done)
      stripes[number] = std::move(done);
  });
  for (std::size_t number = 1; number < stripes.size() && stripes[0]; ++number) {
    if (!stripes[number]) return stripes[number];
    stripes[0]->merge(*stripes[number]);
  }
  return std::move(stripes[0]);
}

// Feeds all of several tensors of one length to copies of `empty`, on as many cores as are idle, and merges those.
// add(state, first, chunks) gets the codes of each tensor from element `first` on. The tensor is cut the same way
// on any machine, so the result does not depend on the number of cores.
template <class State, std::size_t kCount, class Add>
Result<State> fold(const std::array<const TensorReader*, kCount>& readers, const State& empty, Add add) {
  constexpr std::uint64_t kMinStripe = std::uint64_t{8} << 20;
  constexpr std::uint64_t kMaxStripes = 1024;
  const std::uint64_t total = readers[0]->layout().count();
  std::uint64_t chunk = 1;
  for (const TensorReader* reader : readers) chunk = std::max(chunk, reader->chunk_size());
  const std::uint64_t stripe = (std::max(kMinStripe, total / kMaxStripes) / chunk + 1) * chunk;

  return fold_stripes(total, stripe, empty, [&](State& state, std::uint64_t start, std::uint64_t end) {
    std::array<Buffer, kCount> chunks;
    for (std::uint64_t first = start; first < end; first += chunk) {
      for (std::size_t i = 0; i < kCount; ++i) {
        if (Outcome read = readers[i]->read(first, std::min(chunk, end - first), chunks[i]); !read) return read;
      }
      add(state, first, chunks);
    }
    return Outcome();
  });
}

// Of the logical tensor, without padding; of both parts of a complex one. They are those that the tensor came with,
// if it did. Nothing if its values are not established.
Result<std::optional<Statistics>> statistics_of(const Tensor& tensor);

// For an output of a dump that is_overflow_record(). Failures name the file.
Result<OverflowRecord> read_overflow_record(const Tensor& tensor);

}  // namespace datadump::store
