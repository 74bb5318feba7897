#include "runtime/analysis/dataflow/contents.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "runtime/store/tensor_reader.hpp"
#include "runtime/tensor/codes.hpp"

namespace datadump::analysis {
namespace {

constexpr std::uint64_t kBytesAtEachEnd = 2048;
// Of the mean, relative to the largest element. A statistics file has six digits.
constexpr double kMeanPrecision = 1e-9;
constexpr double kPrintedMeanPrecision = 1e-5;

// A file may give a tensor more bytes than its elements take, and those hold anything.
std::uint64_t bytes_in_use(const store::Tensor& tensor) {
  return std::min(tensor.size, byte_size(tensor.data_type, tensor.geometry.shape).value_or(tensor.size));
}

// Whoever reads the whole tensor reports a failure.
bool read_ends(const store::Tensor& tensor, std::uint64_t back_offset, std::span<std::byte> front,
               std::span<std::byte> back) {
  if (tensor.storage.is_in_a_row()) {
    const auto file = InputFile::open(tensor.storage.file->c_str());
    return file && file->read_at(tensor.storage.offset, front) &&
           file->read_at(tensor.storage.offset + back_offset, back);
  }
  if (!store::has_values(tensor) || describe(tensor.data_type)->bits < 8) return false;
  const auto reader = store::TensorReader::open(tensor, store::stored_layout(tensor));
  const std::size_t width = code_width(tensor.data_type);
  Buffer codes;
  const auto read_into = [&](std::uint64_t offset, std::span<std::byte> into) {
    if (!reader->read(offset / width, into.size() / width, codes)) return false;
    return std::ranges::copy(codes, into.begin()), true;
  };
  return reader && read_into(0, front) && read_into(back_offset, back);
}

bool is_known_by_row(const store::Tensor& tensor) { return !tensor.storage.file || tensor.has_csv_statistics; }

}  // namespace

std::optional<std::uint64_t> fingerprint_of(const store::Tensor& tensor) {
  const std::uint64_t size = bytes_in_use(tensor);
  const std::uint64_t seed = size * 257 + static_cast<std::uint64_t>(tensor.data_type);
  if (is_known_by_row(tensor)) {
    if (tensor.hash && size == tensor.size && size > 0) return tensor.hash->low + seed;
    const auto& known = tensor.statistics;
    if (!known || !(known->min || known->max || known->mean)) return std::nullopt;
    const std::string text =
        fmt::format("{} {} {} {} {} {} {}", known->count, known->nans, known->negative_infinities,
                    known->positive_infinities, real_of(known->min), real_of(known->max), known->mean.value_or(0));
    return XXH3_64bits_withSeed(text.data(), text.size(), seed);
  }
  if (size == 0 || !tensor.problem.empty()) return std::nullopt;

  std::array<std::byte, 2 * kBytesAtEachEnd> buffer;
  const auto ends = std::span(buffer).first(std::min(size, buffer.size()));
  const std::uint64_t back = size > buffer.size() ? kBytesAtEachEnd : 0;
  if (!read_ends(tensor, size - back, ends.first(ends.size() - back), ends.last(back))) return std::nullopt;
  return XXH3_64bits_withSeed(ends.data(), ends.size(), seed);
}

bool is_whole(const store::Tensor& input, const store::Tensor& output) {
  return input.data_type == output.data_type && bytes_in_use(input) == bytes_in_use(output);
}

bool has_values_of(const store::Tensor& input, const store::Tensor& output) {
  constexpr std::uint64_t kMostSought = 1 << 22;  // of a larger input, this many from its start
  // Calls visit(bits) for the first `count` numbers.
  const auto for_each_value = [](const store::Tensor& tensor, std::uint64_t count, auto visit) {
    if (!tensor.storage.file || !tensor.problem.empty() || !store::has_values(tensor)) return false;
    const auto reader = store::TensorReader::open(tensor, store::logical_layout(tensor).layout);
    if (!reader) return false;
    count = std::min(count, reader->layout().count());
    Buffer codes;
    std::vector<double> values;
    for (std::uint64_t first = 0; first < count; first += reader->chunk_size()) {
      if (!reader->read(first, std::min(reader->chunk_size(), count - first), codes)) return false;
      const Numbers numbers(reader->type(), codes);
      values.resize(numbers.size());
      numbers.decode(0, values);
      for (const double value : values) visit(std::bit_cast<std::uint64_t>(value));
    }
    return true;
  };
  struct Counts {
    std::uint64_t read = 0, written = 0;
  };
  std::unordered_map<std::uint64_t, Counts> counts;
  if (input.data_type != output.data_type ||
      !for_each_value(input, kMostSought, [&](auto bits) { ++counts[bits].read; }))
    return false;
  const bool was_read = for_each_value(output, UINT64_MAX, [&](std::uint64_t bits) {
    if (const auto found = counts.find(bits); found != counts.end()) ++found->second.written;
  });
  // A tensor of 16 bits holds most values somewhere, so it matters how often.
  std::uint64_t repeats = UINT64_MAX;
  for (const auto& [bits, each] : counts) repeats = std::min(repeats, each.read);
  return was_read && std::ranges::all_of(
                         counts, [&](const auto& each) { return each.second.read <= repeats * each.second.written; });
}

bool contradicts(const store::Tensor& input, const Statistics& of_input, const store::Tensor& output,
                 const Statistics& of_output) {
  if (input.data_type != output.data_type || of_input.count == 0) return false;
  if (input.counts_known != output.counts_known || of_input.min.has_value() != of_output.min.has_value() ||
      of_input.max.has_value() != of_output.max.has_value() ||
      of_input.mean.has_value() != of_output.mean.has_value()) {
    return false;
  }
  if ((is_tiled(input.geometry.format) || is_tiled(output.geometry.format)) && of_input.count != of_output.count)
    return false;

  const double low = real_of(of_output.min);
  const double high = real_of(of_output.max);
  if (of_input.nans > of_output.nans || real_of(of_input.min) < low || real_of(of_input.max) > high) return true;
  if (!is_whole(input, output) || of_input.count != of_output.count) return false;
  const double precision = is_known_by_row(input) || is_known_by_row(output) ? kPrintedMeanPrecision : kMeanPrecision;
  return of_input.nans < of_output.nans || real_of(of_input.min) > low || real_of(of_input.max) < high ||
         std::abs(of_input.mean.value_or(0) - of_output.mean.value_or(0)) > precision * std::max(-low, high);
}

}  // namespace datadump::analysis
