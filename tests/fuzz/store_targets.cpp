#include <tuple>

#include "runtime/tensor/npy.hpp"
#include "tests/fuzz/target.hpp"

namespace datadump::fuzz {
namespace {

const Target kNpy("npy", {"convert/expected"},
                  [](Bytes input) { std::ignore = read_npy(file_holding(input, "a.npy")); });

}  // namespace
}  // namespace datadump::fuzz
