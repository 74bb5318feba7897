#include <algorithm>

#include "runtime/analysis/report/terminal.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"
#include "tools/cli/show.hpp"

namespace datadump::cli {
namespace {

using store::Tensor;
using store::TensorReader;

constexpr std::uint64_t kGlanceWhole = 128;  // elements
constexpr std::uint64_t kGlanceEdge = 4;     // rows and columns at each end
constexpr std::int64_t kValuesPerRead = 1 << 16;

// Negative numbers count from the end, and a range stops at the end of its axis.
Result<Box> parse_slice(std::string_view text, const Shape& shape) {
  Box box{Shape(shape.size()), shape};
  text = trimmed(text);
  if (consume_prefix(text, "[")) consume_suffix(text, "]");
  if (text == ":" || text == "...") return box;
  const auto items = split(text, ',');
  if (items.size() > shape.size())
    return failure(Status::invalid_param, "the slice '{}' has more axes than {}", text, shape_text(shape));
  for (std::size_t axis = 0; axis < items.size(); ++axis) {
    const auto ends = split(items[axis], ':');
    const auto position = [&](std::string_view end, std::int64_t if_empty) {
      const auto number =
          trimmed(end).empty() && ends.size() == 2 ? if_empty : parse_number<std::int64_t>(trimmed(end));
      return number && *number < 0 ? *number + shape[axis] : number;
    };
    const auto start = position(ends.front(), 0);
    const auto stop = position(ends.back(), shape[axis]);
    if (ends.size() > 2 || !start || !stop)
      return failure(Status::invalid_param, "'{}' is neither an index nor a range such as 2:5", items[axis]);
    if (ends.size() == 1 && (*start < 0 || *start >= shape[axis])) {
      return failure(Status::invalid_param, "index {} is outside axis {} of {}", items[axis], axis, shape_text(shape));
    }
    box.start[axis] = std::clamp<std::int64_t>(*start, 0, shape[axis]);
    box.count[axis] = ends.size() == 1 ? 1 : std::clamp(*stop, box.start[axis], shape[axis]) - box.start[axis];
  }
  return box;
}

// The chosen elements of a tensor, as rows along its last axis. A scalar is one row of one.
class Rows {
 public:
  static Result<Rows> open(const Tensor& tensor, const ValueChoice& choice) {
    auto reader =
        TensorReader::open(tensor, choice.stored ? store::stored_layout(tensor) : store::logical_layout(tensor).layout);
    if (!reader) return reader.error();
    auto box = parse_slice(choice.slice.value_or(":"), reader->layout().shape());
    if (!box) return box.error().in(fmt::format("{}: {}", *tensor.storage.file, tensor.slot()));
    return Rows(std::move(*reader), std::move(*box));
  }

  [[nodiscard]] const Shape& shape() const { return box_.count; }
  [[nodiscard]] std::uint64_t size() const { return *element_count(shape()); }
  [[nodiscard]] std::uint64_t length() const { return shape().empty() ? 1 : shape().back(); }

  // The index, in the tensor, of the first element of a row.
  [[nodiscard]] Shape start_of(std::uint64_t row) const {
    Shape start = Layout::row_major(shape()).coordinates(row * length());
    std::ranges::transform(start, box_.start, start.begin(), std::plus());
    return start;
  }

  // Calls visit(real, imaginary) for some elements of a row; the second is absent unless the type is complex.
  template <class Visit>
  Outcome read(std::uint64_t row, std::uint64_t first, std::uint64_t count, Visit visit) const {
    Box part{start_of(row), Shape(shape().size(), 1)};
    Buffer codes;
    for (std::uint64_t done = 0; done < count; done += kValuesPerRead) {
      if (!shape().empty()) {
        part.start.back() = box_.start.back() + static_cast<std::int64_t>(first + done);
        part.count.back() = std::min(kValuesPerRead, static_cast<std::int64_t>(count - done));
      }
      if (Outcome filled = reader_.read(part, codes); !filled) return filled;
      const Numbers numbers(reader_.type(), codes);
      const std::size_t parts = parts_of(reader_.type())->count;
      for (std::size_t i = 0; i < numbers.size(); i += parts)
        visit(numbers[i], parts == 2 ? std::optional(numbers[i + 1]) : std::nullopt);
    }
    return {};
  }

 private:
  Rows(TensorReader reader, Box box) : reader_(std::move(reader)), box_(std::move(box)) {}

  TensorReader reader_;
  Box box_;
};

void print_element(const Number& real, const std::optional<Number>& imaginary) {
  const std::string second = imaginary ? number_text(imaginary) + 'j' : "";
  fmt::print(" {:>11}", number_text(real) + (second.empty() || second.starts_with('-') ? "" : "+") + second);
}

Outcome write_nested(JsonWriter& json, const Rows& rows, std::size_t axis, std::uint64_t& row) {
  const auto write_element = [&](const Number& real, const std::optional<Number>& imaginary) {
    imaginary ? json.value(std::array{real, *imaginary}) : json.value(real);
  };
  if (rows.shape().empty()) return rows.read(0, 0, 1, write_element);
  Outcome outcome;
  json.array([&] {
    if (rows.size() == 0) return;
    if (axis + 1 == rows.shape().size()) {
      outcome = rows.read(row++, 0, rows.length(), write_element);
      return;
    }
    for (std::int64_t i = 0; i < rows.shape()[axis] && outcome; ++i) outcome = write_nested(json, rows, axis + 1, row);
  });
  return outcome;
}

}  // namespace

Outcome print_values(const Tensor& tensor, const ValueChoice& choice) {
  const auto rows = Rows::open(tensor, choice);
  if (!rows) return rows.error();
  if (rows->size() == 0) return {};
  const std::uint64_t count = rows->size() / rows->length();
  const bool glance = !choice.slice && rows->size() > kGlanceWhole;
  const bool cuts_rows = glance && rows->length() > 2 * kGlanceEdge;
  const std::size_t label_width = shape_text(rows->start_of(count - 1)).size();

  for (std::uint64_t row = 0; row < count; ++row) {
    if (glance && count > 2 * kGlanceEdge && row == kGlanceEdge) {
      print_line("    ...");
      row = count - kGlanceEdge;
    }
    fmt::print("    {:{}}", shape_text(rows->start_of(row)), label_width);
    Outcome printed = rows->read(row, 0, cuts_rows ? kGlanceEdge : rows->length(), print_element);
    if (printed && cuts_rows) {
      fmt::print("  ...");
      printed = rows->read(row, rows->length() - kGlanceEdge, kGlanceEdge, print_element);
    }
    print_line("");
    if (!printed) return printed;
  }
  return {};
}

Outcome write_values(JsonWriter& json, const Tensor& tensor, const ValueChoice& choice) {
  const auto rows = Rows::open(tensor, choice);
  if (!rows) return rows.error();
  if (!choice.slice && rows->size() > kGlanceWhole) return {};
  std::uint64_t row = 0;
  return write_nested(json.key("values"), *rows, 0, row);
}

}  // namespace datadump::cli
