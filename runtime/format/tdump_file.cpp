#include "runtime/format/tdump_file.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "runtime/format/tdump_window.hpp"
#include "runtime/support/text.hpp"

namespace datadump::tdump {
namespace {

constexpr std::size_t kNumbersInName = 7;

// The older layouts do not state it, nor which way their task id is split.
std::uint32_t operation_of(const Origin& origin) {
  const std::uint32_t bits = origin.task >> kOldOpBits == origin.function ? kOldOpBits : kOpBits;
  return origin.task & ((1U << bits) - 1);
}

template <class Layout>
Result<Description> read_layout(char letter, Bytes front) {
  constexpr std::size_t kSize = Layout::Codec::kMinSize;
  if (front.size() < kSize) {
    return failure(Status::invalid_param, "its header is short: {} of {} bytes", front.size(), kSize);
  }
  const auto view = Layout::parse(front.first(kSize));
  if (!view) return failure(Status::invalid_param, "its header is damaged: {}", view.error().message());
  Layout read = view->to_value();
  if constexpr (std::is_same_v<Layout, Head>) {
    return Description{letter, kSize, std::move(read)};
  } else {
    auto& [stamp, shape, offset, raw_shape, address] = read.window;
    Head head{operation_of(read.origin), read.origin, {stamp, shape, offset, raw_shape, address}};
    if constexpr (requires { read.loops; }) head.loops = std::move(read.loops);
    return Description{letter, kSize, std::move(head)};
  }
}

Result<Description> read_any_layout(Bytes front) {
  switch (front.size() < sizeof(std::uint32_t) ? 0 : ddgen::U32::load(front.data())) {
    case kSizeA: return read_layout<HeadA>('A', front);
    case kSizeB: return read_layout<HeadB>('B', front);
    case kSizeC: return read_layout<HeadC>('C', front);
    default: return read_layout<Head>('D', front);
  }
}

}  // namespace

Result<TaskKey> TaskKey::parse(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '-');
  if (parts.size() >= 3) {
    const auto sequence = parse_number<std::uint64_t>(parts[0]);
    const auto function = parse_number<std::uint32_t>(parts[1]);
    const auto operation = parse_number<std::uint32_t>(parts[2]);
    if (sequence && function && operation) return TaskKey{*sequence, *function, *operation};
  }
  return failure(Status::invalid_param, "malformed task id '{}': it is three numbers, SEQ-FUNC-OP, such as 0-1-2",
                 text);
}

std::string TaskKey::text() const { return fmt::format("{}-{}-{}", sequence, function, operation); }

std::uint64_t TaskKey::task_id(std::uint32_t op_bits) const { return std::uint64_t{function} << op_bits | operation; }

std::optional<FileName> FileName::parse(std::string_view name) {
  if (!consume_suffix(name, kSuffix)) return std::nullopt;
  const std::vector<std::string_view> parts = split(name, '_');
  if (parts.size() < kNumbersInName + 2) return std::nullopt;
  std::string_view operand = parts.back();
  const bool is_output = consume_prefix(operand, "output");
  if (!is_output && !consume_prefix(operand, "input")) return std::nullopt;
  const auto task_id = parse_number<std::uint64_t>(parts[0]);
  const auto sequence = parse_number<std::uint64_t>(parts[1]);
  const auto call_magic = parse_number<std::uint32_t>(parts[2]);
  const auto time = parse_number<std::uint64_t>(parts[kNumbersInName - 1]);
  const auto index = parse_number<std::uint32_t>(operand);
  if (!task_id || !sequence || !call_magic || !time || !index) return std::nullopt;
  const std::string type_label(parts[kNumbersInName].data(), parts.back().data() - 1);
  return FileName{*task_id, *call_magic, *time, {*sequence, is_output, *index}, type_label};
}

std::string file_name(const Head& head, const Role& role) {
  const Stamp& stamp = head.window.stamp;
  return fmt::format("{}_{}_{}_{}_{}_{}_{}_{}_{}{}{}", head.origin.task, role.sequence, head.origin.call_magic,
                     stamp.root_hash, stamp.function_hash, head.origin.raw_magic, stamp.time,
                     describe(head.origin.type)->label, role.is_output ? "output" : "input", role.index, kSuffix);
}

Shape Description::in_elements(Shape extents) const {
  if (bits == describe(data_type())->bits) return extents;
  if (extents.empty()) extents.push_back(1);
  extents.back() = std::min(extents.back(), INT64_MAX / 2) * 2;
  return extents;
}

std::optional<std::string> Description::caveat() const {
  if (const Outcome inside = check_inside(head.window); !inside) return inside.reason();
  if (bits == describe(head.origin.type)->bits) return std::nullopt;
  return "it has a byte for each 4-bit element, so its extents are taken to count pairs";
}

Result<Description> describe_file(Bytes front, std::uint64_t file_size, std::string_view type_label) {
  auto file = read_any_layout(front);
  if (!file) return file;
  ElementType& type = file->head.origin.type;
  if (file->layout == 'A' && (type == ElementType::fp8_e4m3 || type == ElementType::fp8_e5m2)) {
    for (const ElementType named : {ElementType::fp8_e4m3, ElementType::fp8_e5m2}) {
      if (describe(named)->label == type_label) type = named;
    }
  }
  const Shape& shape = file->head.window.shape;
  file->bits = describe(type)->bits;
  file->payload_size = file_size - file->head_size;
  const auto wanted = packed_size(shape, file->bits);
  if (!wanted) return failure(Status::invalid_param, "no file can hold a view of [{}]", fmt::join(shape, ", "));
  if (file->payload_size == *wanted) return file;
  if (file->bits < 8 && file->payload_size == packed_size(shape, 8)) {
    file->bits = 8;
    return file;
  }
  return failure(Status::invalid_param, "its payload is {}: {} bytes, where {} [{}] takes {}",
                 file->payload_size < *wanted ? "short" : "too long", file->payload_size, name(type),
                 fmt::join(shape, ", "), *wanted);
}

Result<Description> describe_file(const InputFile& file, const std::filesystem::path& name) {
  Buffer front(std::min<std::uint64_t>(file.size(), kSizeD));
  if (Outcome read = file.read_at(0, front); !read) return read;
  auto description =
      describe_file(front, file.size(), FileName::parse(name.filename().native()).value_or(FileName()).type_label);
  if (!description) return description.error().of_file(file.path());
  return description;
}

Result<File> read_file(const std::filesystem::path& path) {
  const auto file = InputFile::open(path);
  auto description = file ? describe_file(*file, path) : file.error();
  if (!description) return description.error();
  Buffer payload(description->payload_size);
  if (Outcome read = file->read_at(description->head_size, payload); !read) return read;
  return File{path, std::move(*description), std::move(payload)};
}

std::optional<ElementType> element_type_of(DataType type) {
  std::optional<ElementType> found;  // the last, because `fp8` does not say which 8-bit float it is
  for (const ElementTypeRow& row : kElementTypeRows) {
    if (row.data_type == type && row.bits == describe(type)->bits) found = row.value;
  }
  return found;
}

}  // namespace datadump::tdump
