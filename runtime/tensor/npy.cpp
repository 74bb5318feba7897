#include "runtime/tensor/npy.hpp"

#include <algorithm>
#include <charconv>

#include "runtime/support/output_file.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/tensor/codes.hpp"
#include "runtime/tensor/layout.hpp"
#include "schema/npy.hpp"

namespace datadump {
namespace {

constexpr std::size_t kMaxHeaderSize = 10000;  // NumPy's own limit

struct Header {
  std::string descr;
  bool fortran_order = false;
  Shape shape;
};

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
      if (key == "descr" && accept("["))
        return refuse(ProblemKind::unsupported, "an array with named fields is not a tensor");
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

// Reads as an InputFile does.
struct StartOfFile {
  Outcome read(std::span<std::byte> into) {
    if (into.size() > rest.size()) return refuse(ProblemKind::damaged, "the file ends too early");
    std::ranges::copy(std::exchange(rest, rest.subspan(into.size())).first(into.size()), into.begin());
    return {};
  }
  [[nodiscard]] std::uint64_t remaining() const { return rest.size() + size_beyond; }

  Bytes& rest;
  std::uint64_t size_beyond;
};

template <class File>
Result<Header> read_dictionary(File& file) {
  std::array<std::byte, sizeof(npy::wire::Preamble)> bytes{};
  const Outcome filled = file.read(bytes);
  if (text_of(bytes).starts_with("PK"))
    return refuse(ProblemKind::unsupported, "this is a zip archive (.npz or .pt); save one array as .npy");
  const auto preamble = npy::Preamble::load(bytes);
  if (!filled || !preamble) return refuse("not a .npy file of version 1 to 3");

  std::uint32_t size = 0;
  const auto size_bytes = std::as_writable_bytes(std::span(&size, 1)).first(preamble->major == 1 ? 2 : 4);
  if (Outcome read = file.read(size_bytes); !read) return read;
  if (size > kMaxHeaderSize)
    return refuse(ProblemKind::too_large, "the header claims {} bytes; the limit is {}", size, kMaxHeaderSize);
  Buffer text(size);
  if (Outcome read = file.read(text); !read) return read;
  return HeaderParser(text_of(text)).parse();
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
    return refuse(ProblemKind::unsupported, "it holds {}, which cannot be taken as {}", known ? own->name : code,
                  name(*as));
  }
  if (known) return own->value;
  if (code == "f1") return DataType::float8_e5m2;  // of the types of ml_dtypes, only this one is saved so
  if (code.starts_with('V'))
    return refuse(ProblemKind::unsupported, "NumPy's type '{}' does not say what it holds", code);
  return refuse(ProblemKind::unsupported, "NumPy's type '{}' is not a tensor type", code);
}

template <class File>
Result<NpyHeader> read_checked_header(File& file, std::optional<DataType> as, bool takes_void = false) {
  const auto header = read_dictionary(file);
  if (!header) return header.error();

  const bool has_byte_order = header->descr.find_first_of("<>|=") == 0;
  const std::string_view code = std::string_view(header->descr).substr(has_byte_order ? 1 : 0);
  const unsigned void_width = !takes_void ? 0 : code == "V1" ? 1 : code == "V2" ? 2 : 0;
  const auto data_type = data_type_of(void_width > 0 ? fmt::format("u{}", void_width) : code, as);
  if (!data_type) return data_type.error();

  if (header->shape.size() > kMaxRank)
    return refuse(ProblemKind::too_large, "rank {} is above the limit of {}", header->shape.size(), kMaxRank);
  const auto size = byte_size(*data_type, header->shape);
  if (!size) return refuse("the shape ({}) is impossible", fmt::join(header->shape, ", "));
  if (*size > file.remaining()) {
    return refuse("the shape ({}) needs {} bytes, but the file has {}", fmt::join(header->shape, ", "), *size,
                  file.remaining());
  }
  return NpyHeader{void_width > 0 ? DataType::undefined : *data_type,
                   header->shape,
                   header->descr.starts_with('>'),
                   header->fortran_order,
                   *size,
                   void_width};
}

}  // namespace

Result<NpyHeader> read_npy_header(InputFile& file, std::optional<DataType> as) {
  auto header = read_checked_header(file, as);
  if (!header) return header.error().of_file(file.path());
  return header;
}

Result<NpyHeader> read_untyped_npy_header(InputFile& file) {
  auto header = read_checked_header(file, std::nullopt, /*takes_void=*/true);
  if (!header) return header.error().of_file(file.path());
  return header;
}

Result<NpyHeader> parse_untyped_npy_header(Bytes& start, std::uint64_t file_size) {
  StartOfFile file{start, file_size - start.size()};
  return read_checked_header(file, std::nullopt, /*takes_void=*/true);
}

Result<Array> read_npy(const std::filesystem::path& path, std::optional<DataType> as) {
  auto file = InputFile::open(path);
  if (!file) return file.error();
  const auto header = read_npy_header(*file, as);
  if (!header) return header.error();

  Array array{header->data_type, header->shape, Buffer(header->size)};
  if (Outcome read = file->read(array.data); !read) return read;
  if (header->big_endian) swap_byte_order(array.data_type, array.data);
  if (header->fortran_order && !array.data.empty()) {
    const Buffer column_major = array.data;
    const std::size_t width = code_width(array.data_type);
    Layout::column_major(array.shape).for_each_copy(0, array.data.size() / width, [&](const StridedCopy& copy) {
      copy_elements(copy, width, column_major.data(), array.data.data());
    });
  }
  return array;
}

std::string npy_header(DataType type, std::span<const std::int64_t> shape) {
  constexpr std::size_t kAlignment = 64;
  const DataTypeRow& row = *describe(type);
  std::string text =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}", row.bits == 8 ? '|' : '<',
                  *row.numpy, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  std::string header(text_of(*encode(npy::Preamble{.major = 1})));
  const std::size_t unpadded = header.size() + sizeof(std::uint16_t) + text.size() + 1;
  text.append((kAlignment - unpadded % kAlignment) % kAlignment, ' ').append("\n");
  const auto size = static_cast<std::uint16_t>(text.size());
  return header.append(text_of(std::as_bytes(std::span(&size, 1)))).append(text);
}

Outcome write_npy(const std::filesystem::path& path, DataType type, std::span<const std::int64_t> shape, Bytes data) {
  const auto saved_type = numpy_type(type);
  if (!saved_type) return refuse("{}: the values of {} are not established", path.native(), name(type));
  if (shape.size() > kMaxRank || byte_size(type, shape) != data.size()) {
    return refuse("{}: {} bytes are not a {} of ({})", path.native(), data.size(), name(type), fmt::join(shape, ", "));
  }
  Buffer codes;
  if (describe(type)->bits < 8) {
    codes.resize(*element_count(shape));
    unpack_codes(type, data, 0, codes);
    data = codes;
  }
  Buffer widened;
  auto file = OutputFile::create(path);
  if (!file) return file.error();
  if (Outcome written = file->write(npy_header(*saved_type, shape)); !written) return written;
  if (Outcome written = file->write(as_numpy_type(type, data, widened)); !written) return written;
  return file->commit();
}

}  // namespace datadump
