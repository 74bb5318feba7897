#include "runtime/tensor/numbers.hpp"

#include <cstring>

#include "runtime/tensor/metrics_kernels.hpp"

namespace datadump {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

template <class Stored, class Real>
void cast_each(Bytes codes, std::span<Real> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    Stored stored{};
    std::memcpy(&stored, &codes[i * sizeof(Stored)], sizeof(Stored));
    values[i] = static_cast<Real>(stored);
  }
}

template <class Real>
void decode_plainly(const DataTypeRow& type, Bytes codes, std::span<Real> values) {
  switch (type.value) {
    case DataType::boolean:
      std::ranges::transform(codes, values.begin(), [](std::byte code) { return code != std::byte{0} ? 1 : 0; });
      return;
    case DataType::uint8: return cast_each<std::uint8_t>(codes, values);
    case DataType::uint16: return cast_each<std::uint16_t>(codes, values);
    case DataType::uint32: return cast_each<std::uint32_t>(codes, values);
    case DataType::uint64: return cast_each<std::uint64_t>(codes, values);
    case DataType::int8: return cast_each<std::int8_t>(codes, values);
    case DataType::int16: return cast_each<std::int16_t>(codes, values);
    case DataType::int32: return cast_each<std::int32_t>(codes, values);
    case DataType::int64: return cast_each<std::int64_t>(codes, values);
    case DataType::float32: return cast_each<float>(codes, values);
    case DataType::float64: return cast_each<double>(codes, values);
    case DataType::float16:
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::get<double>(number_at({&type, 1}, codes, i));
      return;
    default: break;
  }
  Buffer scratch;
  decode_plainly(*describe(*numpy_type(type.value)), as_numpy_type(type.value, codes, scratch), values);
}

}  // namespace

void Numbers::decode(std::size_t first, std::span<double> values) const {
  const DataType type = parts_.type->value;
  const std::size_t width = code_width(type);
  std::size_t done = 0;
  if (type == DataType::float16 || type == DataType::bfloat16 || type == DataType::float32) {
    done = values.size() - values.size() % simd::kLaneGroup;
    simd::widen_floats(type, codes_.data() + first * width, values.first(done));
  }
  if (done == values.size()) return;
  decode_plainly(*parts_.type, codes_.subspan((first + done) * width, (values.size() - done) * width),
                 values.subspan(done));
}

void Numbers::decode(std::size_t first, std::span<long double> values) const {
  const std::size_t width = code_width(parts_.type->value);
  decode_plainly(*parts_.type, codes_.subspan(first * width, values.size() * width), values);
}

}  // namespace datadump
