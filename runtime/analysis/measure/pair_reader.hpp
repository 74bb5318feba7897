#pragma once

#include <array>
#include <span>
#include <vector>

#include "runtime/analysis/pairing/alignment.hpp"
#include "runtime/store/blocks.hpp"
#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis {

// Both tensors of an aligned pair, open. A complex element is two numbers.
class PairReader {
 public:
  static Result<PairReader> open(const Pair& pair, const Alignment& alignment);
  // Also fails if the two cannot be aligned, or one has no bytes.
  static Result<PairReader> open(const Pair& pair);

  [[nodiscard]] std::size_t parts() const { return parts_of(actual_.type())->count; }
  [[nodiscard]] std::uint64_t count() const { return actual_.layout().count() * parts(); }
  // A multiple of parts(), for read().
  [[nodiscard]] std::uint64_t chunk_size() const;

  // On all idle cores. add(state, first, actual, golden) gets the Numbers from number `first` on.
  template <class State, class Add>
  Result<State> pass(const State& empty, Add add) const {
    return store::fold(
        std::array{&actual_, &golden_}, empty, [&](State& state, std::uint64_t first, const auto& chunks) {
          add(state, first * parts(), Numbers(actual_.type(), chunks[0]), Numbers(golden_.type(), chunks[1]));
        });
  }
  // state.add(actual, golden) gets them in any order.
  template <class State>
  Result<State> pass(const State& empty) const {
    if ((actual_.is_in_fortran_order() || golden_.is_in_fortran_order()) && count() > 0 &&
        actual_.layout().shape() == golden_.layout().shape()) {
      return store::fold_blocks(std::array{&actual_, &golden_}, empty, [&](State& state, const auto& chunks) {
        state.add(Numbers(actual_.type(), chunks[0]), Numbers(golden_.type(), chunks[1]));
      });
    }
    return pass(empty, [](State& state, std::uint64_t, const Numbers& a, const Numbers& g) { state.add(a, g); });
  }

  struct Values {
    std::vector<double> actual, golden;
  };
  // `count` numbers from number `first` on.
  [[nodiscard]] Result<Values> read(std::uint64_t first, std::uint64_t count) const;

 private:
  PairReader(store::TensorReader actual, store::TensorReader golden)
      : actual_(std::move(actual)), golden_(std::move(golden)) {}

  store::TensorReader actual_;
  store::TensorReader golden_;
};

}  // namespace datadump::analysis
