#include "runtime/store/import/recoding.hpp"

#include <array>
#include <cmath>
#include <cstring>

#include "runtime/store/import/importer.hpp"
#include "runtime/store/import/zip_archive.hpp"
#include "runtime/store/tensor_array.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

float fnuz_value(const FnuzTypeRow& type, unsigned code) {
  constexpr unsigned kSign = 0x80;
  if (code == kSign) return NAN;
  const int exponent = static_cast<int>((code & ~kSign) >> type.mantissa_bits);
  const unsigned one = 1U << type.mantissa_bits;
  const unsigned significand = (code & (one - 1)) + (exponent > 0 ? one : 0);
  const float magnitude =
      std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - type.bias - type.mantissa_bits);
  return (code & kSign) != 0 ? -magnitude : magnitude;
}

// A storage whose bytes are what `recode` makes of those of `source`, in row-major order.
template <class Recode>
Storage recoded_storage(Tensor source, const FilePath& path, Recode recode) {
  source.storage.file = path;
  const auto read = [source = std::move(source), recode = std::move(recode)]() -> Result<Buffer> {
    if (source.size > kMaxInflatedSize)
      return refuse(ProblemKind::too_large, "it has {} bytes to recode; the limit is {}", source.size,
                    kMaxInflatedSize);
    auto array = read_array(source, stored_layout(source), nullptr);
    if (array) return recode(std::move(array->data));
    std::string_view reason = array.error().reason();
    consume_prefix(reason, *source.storage.file + ": ");  // whoever inflates names the file
    return refuse(array.error().kind(), "{}", reason);
  };
  return {.inflate = std::make_shared<const Storage::Inflate>([read] { return unless_out_of_memory(read); })};
}

}  // namespace

Tensor widen_fnuz(Tensor bytes, const FilePath& path, const FnuzTypeRow& type) {
  Tensor wide{.data_type = DataType::float32, .geometry = bytes.geometry, .size = bytes.size * sizeof(float)};
  wide.storage = recoded_storage(std::move(bytes), path, [type](const Buffer& codes) {
    std::array<float, 256> values{};
    for (unsigned code = 0; code < values.size(); ++code) values[code] = fnuz_value(type, code);
    Buffer floats(codes.size() * sizeof(float));
    for (std::size_t i = 0; i < codes.size(); ++i)
      std::memcpy(&floats[i * sizeof(float)], &values[std::to_integer<std::size_t>(codes[i])], sizeof(float));
    return floats;
  });
  return wide;
}

Tensor split_float4_pairs(Tensor bytes, const FilePath& path) {
  if (!bytes.storage.strides.empty()) bytes.storage = recoded_storage(bytes, path, [](Buffer pairs) { return pairs; });
  Shape& shape = bytes.geometry.shape;
  if (shape.empty()) shape = {1};
  shape.back() = std::min(shape.back(), INT64_MAX / 2) * 2;  // an empty tensor may have any extent
  bytes.data_type = DataType::float4_e2m1;
  return bytes;
}

}  // namespace datadump::store
