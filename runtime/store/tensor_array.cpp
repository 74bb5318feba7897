#include "runtime/store/tensor_array.hpp"

#include <algorithm>

#include "runtime/store/tensor_reader.hpp"

namespace datadump::store {

Result<std::optional<MappedArray>> map_array(const Tensor& tensor, const Layout& layout) {
  const DataType type = element_type(tensor);
  const DataType held_as = *numpy_type(type);
  const bool is_strided = layout.groups().count == 1 && std::ranges::all_of(layout.axes(), [](const Axis& axis) {
                            return axis.tile == 0 || axis.extent <= axis.tile;
                          });
  if (!is_strided || layout.count() == 0 || !tensor.storage.slices.empty() || tensor.storage.memory ||
      tensor.storage.inflate || describe(held_as)->bits != describe(type)->bits) {
    return std::optional<MappedArray>();
  }

  if (Outcome verified = tensor.storage.verify(); !verified) return verified;
  const std::string& path = *tensor.storage.file;
  auto file = MappedFile::open(path);
  if (!file) return file.error().in(path);
  std::vector<std::uint64_t> strides;
  std::uint64_t end = tensor.storage.offset + code_width(type);
  for (const Axis& axis : layout.axes())
    end += (axis.extent - 1) * strides.emplace_back(axis.stride * code_width(type));
  if (end > file->bytes().size()) {
    return failure(Status::invalid_param, "{}: it has shrunk since it was opened", path).of_file(path);
  }
  return std::optional(MappedArray{std::move(*file), held_as, layout.shape(), std::move(strides), tensor.storage.offset,
                                   tensor.storage.big_endian});
}

Result<Array> read_array(const Tensor& tensor, const Layout& layout, const Progress& progress) {
  const auto reader = TensorReader::open(tensor, layout);
  if (!reader) return reader.error();
  Array array{*numpy_type(reader->type()), layout.shape(), {}};
  const std::uint64_t total = layout.count();
  array.data.reserve(total * code_width(array.data_type));
  Buffer codes;
  Buffer scratch;
  for (std::uint64_t first = 0; first < total; first += reader->chunk_size()) {
    if (Outcome read = reader->read(first, std::min(reader->chunk_size(), total - first), codes); !read) return read;
    const Bytes widened = as_numpy_type(reader->type(), codes, scratch);
    array.data.insert(array.data.end(), widened.begin(), widened.end());
    if (progress) progress("reading", first, total);
  }
  return array;
}

}  // namespace datadump::store
