#include "runtime/tensor/metrics_kernels.hpp"

#include <algorithm>

// Highway compiles the rest of this file once for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/tensor/metrics_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace datadump::simd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, kLaneGroup>;
using Floats = hn::Rebind<float, Doubles>;
using Vector = hn::Vec<Doubles>;

template <class T>
HWY_INLINE auto load_as(const std::byte* codes, std::size_t index) {
  return hn::LoadU(hn::Rebind<T, Doubles>(), reinterpret_cast<const T*>(codes) + index);
}

HWY_INLINE auto load_float16(const std::byte* codes, std::size_t index) {
  const auto converted = hn::PromoteTo(Floats(), load_as<hwy::float16_t>(codes, index));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return converted;
#else
  // Without the instruction, Highway 1.0 takes Inf and NaN for 65536 and more. Their exponent needs filling up.
  const auto exponent = hn::BitCast(Floats(), hn::Set(hn::RebindToUnsigned<Floats>(), 0x7F800000));
  return hn::IfThenElse(hn::Ge(hn::Abs(converted), hn::Set(Floats(), 65536.0F)), hn::Or(converted, exponent),
                        converted);
#endif
}

template <class Load>
HWY_INLINE void widen_with(std::span<double> values, Load load) {
  const Doubles d;
  double* const out = values.data();
#pragma GCC unroll 2
  for (std::size_t i = 0, end = values.size(); i < end; i += hn::Lanes(d))
    hn::StoreU(hn::PromoteTo(d, load(i)), d, out + i);
}

void widen_floats_here(DataType type, const std::byte* codes, std::span<double> values) {
  if (type == DataType::float16) {
    widen_with(values, [codes](std::size_t i) HWY_ATTR { return load_float16(codes, i); });
  } else if (type == DataType::bfloat16) {
    widen_with(values,
               [codes](std::size_t i) HWY_ATTR { return hn::PromoteTo(Floats(), load_as<hwy::bfloat16_t>(codes, i)); });
  } else {
    widen_with(values, [codes](std::size_t i) HWY_ATTR { return load_as<float>(codes, i); });
  }
}

HWY_INLINE double sum_of(Vector lanes) { return hn::GetLane(hn::SumOfLanes(Doubles(), lanes)); }
HWY_INLINE double min_of(Vector lanes) { return hn::GetLane(hn::MinOfLanes(Doubles(), lanes)); }
HWY_INLINE double max_of(Vector lanes) { return hn::GetLane(hn::MaxOfLanes(Doubles(), lanes)); }

// Two loops, since the results and their operands do not fit sixteen registers.
PairSums<double> sum_pairs_here(std::span<const double> actual, std::span<const double> golden, double slope) {
  const Doubles d;
  const Vector zero = hn::Zero(d);
  Vector sum_a = zero, squares_a = zero, min_a = hn::Set(d, actual[0]), max_a = min_a;
  Vector sum_g = zero, squares_g = zero, min_g = hn::Set(d, golden[0]), max_g = min_g;
  Vector products = zero;
  for (std::size_t i = 0; i < actual.size(); i += hn::Lanes(d)) {
    const Vector a = hn::LoadU(d, &actual[i]);
    const Vector g = hn::LoadU(d, &golden[i]);
    sum_a = hn::Add(sum_a, a), squares_a = hn::MulAdd(a, a, squares_a);
    sum_g = hn::Add(sum_g, g), squares_g = hn::MulAdd(g, g, squares_g);
    min_a = hn::Min(min_a, a), max_a = hn::Max(max_a, a);
    min_g = hn::Min(min_g, g), max_g = hn::Max(max_g, g);
    products = hn::MulAdd(a, g, products);
  }

  Vector errors = zero, squared_errors = zero, max_error = zero, relatives = zero, max_relative = zero;
  Vector magnitudes = zero, error_products = zero, max_excess = zero;
  for (std::size_t i = 0; i < actual.size(); i += hn::Lanes(d)) {
    const Vector g = hn::LoadU(d, &golden[i]);
    const Vector difference = hn::Sub(hn::LoadU(d, &actual[i]), g);
    const Vector error = hn::Abs(difference);
    const Vector relative =
        hn::IfThenElseZero(hn::Gt(hn::Abs(g), hn::Set(d, kRelativeFloor)), hn::Div(error, hn::Abs(g)));
    errors = hn::Add(errors, error), squared_errors = hn::MulAdd(error, error, squared_errors);
    relatives = hn::Add(relatives, relative);
    max_error = hn::Max(max_error, error), max_relative = hn::Max(max_relative, relative);
    magnitudes = hn::Add(magnitudes, hn::Abs(g)), error_products = hn::MulAdd(difference, g, error_products);
    max_excess = hn::Max(max_excess, hn::NegMulAdd(hn::Set(d, slope), hn::Abs(g), error));
  }
  return {.actual = {sum_of(sum_a), sum_of(squares_a), min_of(min_a), max_of(max_a)},
          .golden = {sum_of(sum_g), sum_of(squares_g), min_of(min_g), max_of(max_g)},
          .products = sum_of(products),
          .errors = sum_of(errors),
          .squared_errors = sum_of(squared_errors),
          .max_error = max_of(max_error),
          .relative_errors = sum_of(relatives),
          .max_relative_error = max_of(max_relative),
          .golden_magnitudes = sum_of(magnitudes),
          .error_products = sum_of(error_products),
          .max_excess = max_of(max_excess)};
}

ScaledSums sum_scaled_here(const double* actual, const double* golden, std::size_t count, const UnitScale& actual_scale,
                           const UnitScale& golden_scale) {
  const Doubles d;
  const auto scaled = [d](const double* at, const UnitScale& scale) HWY_ATTR {
    const Vector shifted = hn::MulSub(hn::LoadU(d, at), hn::Set(d, 0.5), hn::Set(d, scale.half_min));
    return hn::Div(shifted, hn::Set(d, scale.half_range));
  };
  const Vector least_weight = hn::Set(d, 0x1p-23);
  Vector weights_a = hn::Zero(d), weights_g = weights_a, divergence = weights_a;
  Vector squares_a = weights_a, squares_g = weights_a;
  for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto used = hn::FirstN(d, std::min(count - i, kLaneGroup));
    const Vector a = scaled(actual + i, actual_scale);
    const Vector g = scaled(golden + i, golden_scale);
    const Vector off_a = hn::IfThenElseZero(used, hn::Sub(a, hn::Set(d, actual_scale.mean)));
    const Vector off_g = hn::IfThenElseZero(used, hn::Sub(g, hn::Set(d, golden_scale.mean)));
    squares_a = hn::MulAdd(off_a, off_a, squares_a), squares_g = hn::MulAdd(off_g, off_g, squares_g);

    const Vector p = hn::Max(a, least_weight);
    const Vector q = hn::Max(g, least_weight);
    weights_a = hn::Add(weights_a, hn::IfThenElseZero(used, p));
    weights_g = hn::Add(weights_g, hn::IfThenElseZero(used, q));
    divergence = hn::Add(divergence, hn::IfThenElseZero(used, hn::Mul(p, hn::Log(d, hn::Div(p, q)))));
  }
  return {sum_of(weights_a), sum_of(weights_g), sum_of(divergence), sum_of(squares_a), sum_of(squares_g)};
}

}  // namespace datadump::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace datadump::simd {

HWY_EXPORT(widen_floats_here);
HWY_EXPORT(sum_pairs_here);
HWY_EXPORT(sum_scaled_here);

void widen_floats(DataType type, const std::byte* codes, std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(widen_floats_here)(type, codes, values);
}
PairSums<double> sum_pairs(std::span<const double> actual, std::span<const double> golden, double slope) {
  return HWY_DYNAMIC_DISPATCH(sum_pairs_here)(actual, golden, slope);
}
ScaledSums sum_scaled(const double* actual, const double* golden, std::size_t count, const UnitScale& actual_scale,
                      const UnitScale& golden_scale) {
  return HWY_DYNAMIC_DISPATCH(sum_scaled_here)(actual, golden, count, actual_scale, golden_scale);
}

}  // namespace datadump::simd
#endif
