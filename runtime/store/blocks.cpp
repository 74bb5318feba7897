#include "runtime/store/blocks.hpp"

#include <algorithm>

namespace datadump::store {

Blocks::Blocks(Shape shape) : shape_(std::move(shape)), block_(shape_.size(), 1) {
  constexpr std::int64_t kRun = 1024;
  const std::size_t rank = shape_.size();
  for (const bool from_end : {false, true}) {
    std::int64_t wanted = kRun;
    for (std::size_t i = 0; i < rank; ++i) {
      const std::size_t axis = from_end ? rank - 1 - i : i;
      block_[axis] = std::max(block_[axis], std::min(shape_[axis], wanted));
      wanted = std::max<std::int64_t>(wanted / shape_[axis], 1);
    }
  }
  // Where the two ends meet, a block is still small.
  Shape grid;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::int64_t room = kRun * kRun / static_cast<std::int64_t>(*element_count(block_));
    block_[axis] = std::min(shape_[axis], block_[axis] * std::max<std::int64_t>(room, 1));
    grid.push_back((shape_[axis] + block_[axis] - 1) / block_[axis]);
  }
  grid_ = Layout::row_major(grid);
}

Box Blocks::operator[](std::uint64_t number) const {
  Box box{grid_.coordinates(number), block_};
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    box.start[axis] *= block_[axis];
    box.count[axis] = std::min(block_[axis], shape_[axis] - box.start[axis]);
  }
  return box;
}

}  // namespace datadump::store
