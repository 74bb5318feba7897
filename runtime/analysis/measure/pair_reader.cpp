#include "runtime/analysis/measure/pair_reader.hpp"

#include "runtime/support/refuse.hpp"

namespace datadump::analysis {

Result<PairReader> PairReader::open(const Pair& pair, const Alignment& alignment) {
  auto actual = store::TensorReader::open(*pair.actual.tensor, alignment.actual);
  if (!actual) return actual.error();
  auto golden = store::TensorReader::open(*pair.golden.tensor, alignment.golden);
  if (!golden) return golden.error();
  return PairReader(std::move(*actual), std::move(*golden));
}

Result<PairReader> PairReader::open(const Pair& pair) {
  for (const store::Tensor* tensor : {pair.actual.tensor, pair.golden.tensor}) {
    if (tensor == nullptr || !tensor->storage.file || !tensor->problem.empty()) return refuse("a side has no elements");
  }
  const auto alignment = align(pair);
  return alignment ? open(pair, *alignment) : alignment.error();
}

std::uint64_t PairReader::chunk_size() const {
  return std::max<std::uint64_t>({actual_.chunk_size(), golden_.chunk_size(), 1}) * parts();
}

Result<PairReader::Values> PairReader::read(std::uint64_t first, std::uint64_t count) const {
  const std::uint64_t skipped = first % parts();
  Values values{std::vector<double>(count), std::vector<double>(count)};
  Buffer codes;
  for (const auto& [reader, into] : {std::pair(&actual_, &values.actual), std::pair(&golden_, &values.golden)}) {
    if (Outcome read = reader->read(first / parts(), (skipped + count + parts() - 1) / parts(), codes); !read)
      return read;
    Numbers(reader->type(), codes).decode(skipped, *into);
  }
  return values;
}

}  // namespace datadump::analysis
