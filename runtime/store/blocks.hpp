// Reads a tensor in Fortran order beside one in C order, in one pass over each file.
#pragma once

#include "runtime/store/tensor_reader.hpp"

namespace datadump::store {

// Boxes that cover a shape without zeros. Each is long on the first axes and on the last, so that it is a few long runs
// in either order.
class Blocks {
 public:
  explicit Blocks(Shape shape);

  [[nodiscard]] std::uint64_t count() const { return grid_.count(); }
  [[nodiscard]] Box operator[](std::uint64_t number) const;

 private:
  Shape shape_;
  Shape block_;
  Layout grid_;
};

// As fold(), for tensors of one shape and work that does not depend on the order of their elements.
template <class State, std::size_t kCount, class Add>
Result<State> fold_blocks(const std::array<const TensorReader*, kCount>& readers, const State& empty, Add add) {
  constexpr std::uint64_t kBlocksInStripe = 16;
  const Blocks blocks(readers[0]->layout().shape());
  return fold_stripes(blocks.count(), kBlocksInStripe, empty,
                      [&](State& state, std::uint64_t first, std::uint64_t end) {
                        std::array<Buffer, kCount> chunks;
                        for (std::uint64_t number = first; number < end; ++number) {
                          for (std::size_t i = 0; i < kCount; ++i) {
                            if (Outcome read = readers[i]->read(blocks[number], chunks[i]); !read) return read;
                          }
                          add(state, chunks);
                        }
                        return Outcome();
                      });
}

}  // namespace datadump::store
