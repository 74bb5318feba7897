#include "runtime/tensor/npy.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "runtime/support/input_file.hpp"
#include "schema/npy.hpp"

namespace datadump {
namespace {

constexpr std::size_t kMaxHeaderSize = 10000;  // NumPy's own limit

struct Header {
  std::string descr;
  bool fortran_order = false;
  Shape shape;
};

template <class... Args>
Outcome refuse(fmt::format_string<Args...> reason, Args&&... args) {
  return failure(Status::invalid_param, reason, std::forward<Args>(args)...);
}

// Reads the header, a Python dictionary such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Result<Header> parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    bool understood = accept("{");
    while (understood && !accept("}")) {
      const auto key = quoted();
      understood = key && accept(":");
      if (key == "descr" && accept("[")) return refuse("an array with named fields is not a tensor");
      if (key == "descr") descr = quoted();
      if (key == "fortran_order") fortran_order = boolean();
      if (key == "shape") shape = tuple();
      accept(",");
    }
    if (!understood || !descr || !fortran_order || !shape) return refuse("the header of the .npy file is damaged");
    return Header{std::string(*descr), *fortran_order, *shape};
  }

 private:
  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::optional<std::string_view> quoted() {
    const char* quote = accept("'") ? "'" : "\"";
    if (*quote == '"' && !accept(quote)) return std::nullopt;
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    return accept(quote) ? std::optional(text) : std::nullopt;
  }

  std::optional<bool> boolean() {
    if (accept("True")) return true;
    return accept("False") ? std::optional(false) : std::nullopt;
  }

  std::optional<Shape> tuple() {
    if (!accept("(")) return std::nullopt;
    Shape shape;
    while (!accept(")")) {
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), shape.emplace_back());
      if (error != std::errc()) return std::nullopt;
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      accept("L");  // Python 2
      accept(",");
    }
    return shape;
  }

  std::string_view rest_;
};

Result<Header> read_header(InputFile& file) {
  std::array<std::byte, sizeof(npy::wire::Preamble)> bytes{};
  const Outcome filled = file.read(bytes);
  if (text_of(bytes).starts_with("PK")) return refuse("this is a zip archive (.npz or .pt); save one array as .npy");
  const auto preamble = npy::Preamble::load(bytes);
  if (!filled || !preamble) return refuse("not a .npy file of version 1 to 3");

  std::uint32_t size = 0;
  const auto size_bytes = std::as_writable_bytes(std::span(&size, 1)).first(preamble->major == 1 ? 2 : 4);
  if (Outcome read = file.read(size_bytes); !read) return read;
  if (size > kMaxHeaderSize) return refuse("the header claims {} bytes; the limit is {}", size, kMaxHeaderSize);
  const auto text = file.read_text(size);
  if (!text) return text.error();
  return HeaderParser(*text).parse();
}

// `code` is a descr without its byte order, such as "f4".
Result<DataType> data_type_of(std::string_view code, std::optional<DataType> as) {
  const auto* own = std::ranges::find(kDataTypeRows, std::optional(code), &DataTypeRow::numpy);
  const bool known = own != kDataTypeRows.end();
  if (as) {
    const DataTypeRow* wanted = describe(*as);
    if (known && own == wanted) return *as;
    const bool holds_raw_bits = code.starts_with('u') || code.starts_with('V') || code == "f1";
    if (holds_raw_bits && wanted != nullptr && !wanted->numpy && wanted->bits &&
        code.substr(1) == fmt::format("{}", *wanted->bits / 8.0)) {
      return *as;
    }
    return refuse("it holds {}, which cannot be taken as {}", known ? own->name : code, name(*as));
  }
  if (known) return own->value;
  if (code.starts_with('V') || code == "f1") return refuse("NumPy's type '{}' does not say what it holds", code);
  return refuse("NumPy's type '{}' is not a tensor type", code);
}

void swap_bytes(std::span<std::byte> data, std::size_t width) {
  for (std::size_t at = 0; at < data.size(); at += width) std::ranges::reverse(data.subspan(at, width));
}

Buffer to_row_major(const Buffer& column_major, const Shape& shape, std::size_t width) {
  Shape strides(shape.size(), static_cast<std::int64_t>(width));
  for (std::size_t axis = 1; axis < shape.size(); ++axis) strides[axis] = strides[axis - 1] * shape[axis - 1];

  Buffer data(column_major.size());
  Shape index(shape.size());
  std::int64_t from = 0;
  for (std::size_t to = 0; to < data.size(); to += width) {
    std::memcpy(&data[to], &column_major[from], width);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return data;
}

}  // namespace

Result<Array> read_npy(const std::filesystem::path& path, std::optional<DataType> as) {
  auto file = InputFile::open(path);
  if (!file) return file.error();
  const auto header = read_header(*file);
  if (!header) return header.error();

  const bool has_byte_order = header->descr.find_first_of("<>|=") == 0;
  const std::string_view code = std::string_view(header->descr).substr(has_byte_order ? 1 : 0);
  const auto data_type = data_type_of(code, as);
  if (!data_type) return data_type.error();

  const auto size = byte_size(*data_type, header->shape);
  if (!size) return refuse("the shape ({}) is impossible", fmt::join(header->shape, ", "));
  if (*size > file->remaining()) {
    return refuse("the shape ({}) needs {} bytes, but the file has {}", fmt::join(header->shape, ", "), *size,
                  file->remaining());
  }
  Array array{*data_type, header->shape, Buffer(*size)};
  if (Outcome read = file->read(array.data); !read) return read;

  const std::size_t width = *describe(*data_type)->bits / 8;
  if (header->descr.starts_with('>')) swap_bytes(array.data, code.starts_with('c') ? width / 2 : width);
  if (header->fortran_order && *size > 0) array.data = to_row_major(array.data, array.shape, width);
  return array;
}

}  // namespace datadump
