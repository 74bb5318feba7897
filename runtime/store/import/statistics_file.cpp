#include "runtime/store/import/statistics_file.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/store/import/importer.hpp"
#include "runtime/store/names.hpp"
#include "runtime/support/csv.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"
#include "runtime/support/utf8.hpp"

namespace datadump::store {
namespace {

constexpr std::uint64_t kMaxStatisticsSize = std::uint64_t{1} << 30;
constexpr std::string_view kSharedStatisticsName = "statistic";

// "nan count" for NaN Count, nan_count and NaN-Count.
std::string column_name(std::string_view cell) {
  std::string name = ascii_lowercase(cell);
  std::ranges::replace_if(
      name, [](char byte) { return byte == '_' || byte == '-'; }, ' ');
  return name;
}

// One row, read by the names of its columns. The first cell that cannot be read is remembered.
class CsvRow {
 public:
  // Where the separator is no comma, a spreadsheet may have made the decimal point one.
  CsvRow(const std::vector<std::string>& header, const std::vector<std::string>& cells, bool has_decimal_commas)
      : header_(header), cells_(cells), has_decimal_commas_(has_decimal_commas) {}

  // Of the first of these columns that there is. The ways to say "none" give an empty text.
  [[nodiscard]] std::string_view text(std::string_view column, std::string_view or_else = {}) const {
    const auto at = static_cast<std::size_t>(std::ranges::find(header_, column) - header_.begin());
    if (at == header_.size()) return or_else.empty() ? "" : text(or_else);
    const std::string_view cell = at < cells_.size() ? cells_[at] : std::string_view();
    return cell == "NA" || cell == "N/A" || cell == "-" || cell == "null" ? "" : cell;
  }

  template <class T>
  std::optional<T> number(std::string_view column, std::string_view or_else = {}) {
    const std::string_view cell = text(column, or_else);
    auto value = parse_number<T>(cell);
    if (!value && !cell.empty()) value = as_a_spreadsheet_saves_it<T>(cell);
    if (!value && !cell.empty()) refuse(column, cell);
    return value;
  }

  // Integers stay exact.
  std::optional<Number> value(std::string_view column, bool is_float) {
    const std::string lower = ascii_lowercase(text(column));
    if (lower == "true" || lower == "false") return std::uint64_t{lower == "true"};
    if (const auto whole = parse_number<std::int64_t>(lower); whole && !is_float) return *whole;
    if (const auto whole = parse_number<std::uint64_t>(lower); whole && !is_float) return *whole;
    return number<double>(column);
  }

  // 2x3, (2,3), (2,) or [2, 3].
  Shape shape() {
    std::string cell(text("shape"));
    std::ranges::replace_if(
        cell, [](char byte) { return std::string_view("x,()[]").find(byte) != std::string_view::npos; }, ' ');
    Shape dims;
    for (const std::string_view word : split(cell, ' ')) {
      const auto dim = parse_number<std::int64_t>(word);
      if (dim) dims.push_back(*dim);
      if (!dim && !word.empty()) refuse("shape", text("shape"));
    }
    return dims;
  }

  void refuse(std::string_view column, std::string_view cell) {
    if (outcome_) outcome_ = failure(Status::invalid_param, "'{}' is not a valid {}", cell.substr(0, 40), column);
  }
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

 private:
  // 1,5 for 1.5, 3.0 for 3, and 1.7E+15 for a long whole number.
  template <class T>
  [[nodiscard]] std::optional<T> as_a_spreadsheet_saves_it(std::string_view cell) const {
    std::string text(cell);
    if (has_decimal_commas_) std::ranges::replace(text, ',', '.');
    const auto real = parse_number<double>(text);
    if constexpr (std::is_integral_v<T>) {
      const bool is_whole = real && *real >= 0 && *real == std::trunc(*real);
      return is_whole && *real < static_cast<double>(std::numeric_limits<T>::max())
                 ? std::optional(static_cast<T>(*real))
                 : std::nullopt;
    } else {
      return real;
    }
  }

  const std::vector<std::string>& header_;
  const std::vector<std::string>& cells_;
  const bool has_decimal_commas_;
  Outcome outcome_;
};

// DT_FLOAT16, or float16 as MindSpore spells it.
DataType data_type_of_label(std::string_view label) {
  const std::string lower = ascii_lowercase(label);
  for (const DataTypeRow& row : kDataTypeRows) {
    if (row.label == label || row.name == lower || ascii_lowercase(row.label.substr(3)) == lower) return row.value;
  }
  return DataType::undefined;
}

Tensor tensor_of_row(CsvRow& row) {
  Tensor tensor;
  const std::string_view side = row.text("input/output", "io");
  const auto role = ddgen::from_name<Role>(ascii_lowercase(side));
  if (!role) row.refuse("input/output", side);
  tensor.role = role.value_or(Role::output);
  tensor.index = row.number<std::uint32_t>("index", "slot").value_or(0);
  tensor.size = row.number<std::uint64_t>("data size").value_or(0);
  tensor.data_type = data_type_of_label(row.text("data type"));
  tensor.geometry = {format_from_label(row.text("format")).value_or(Format::nd), row.shape()};

  const auto encoding = describe(tensor.data_type)->encoding;
  const bool is_float = !encoding || !is_integer(*encoding);
  const auto nans = row.number<std::uint64_t>("nan count");
  const auto negative = row.number<std::uint64_t>("negative inf count");
  const auto positive = row.number<std::uint64_t>("positive inf count");
  Statistics statistics{row.number<std::uint64_t>("count").value_or(element_count(tensor.geometry.shape).value_or(0)),
                        nans.value_or(0),
                        negative.value_or(0),
                        positive.value_or(0),
                        row.value("min value", is_float),
                        row.value("max value", is_float),
                        row.number<double>("avg value")};
  // Like the mean, a norm is finite only if every element is.
  const auto norm = row.number<double>("l2norm", "l2norm value");
  if (norm && std::isfinite(*norm)) tensor.l2_norm = norm;
  if (!statistics.mean && norm && std::isnan(*norm)) statistics.mean = norm;
  const bool surely_finite = !is_float || std::isfinite(statistics.mean.value_or(norm.value_or(NAN)));
  tensor.counts_known = (nans && negative && positive) || surely_finite;
  // A device gives "NA" for the integers that it cannot summarise, which are finite all the same.
  if (nans || negative || positive || statistics.min || statistics.max || statistics.mean || norm || !is_float)
    tensor.statistics = statistics;
  // For an empty tensor it repeats the values of the row before.
  if (element_count(tensor.geometry.shape) == 0 || row.number<std::uint64_t>("data size") == 0) {
    tensor.statistics = Statistics();
    tensor.l2_norm.reset();
    tensor.counts_known = true;
  }
  return tensor;
}

// Unless it has the default statistics, a device leaves the count out of a row whose statistics are all "NA".
void restore_count(const std::vector<std::string>& header, std::size_t columns, std::vector<std::string>& cells) {
  const auto shape = static_cast<std::size_t>(std::ranges::find(header, "shape") - header.begin());
  const bool is_short =
      cells.size() + 1 == columns && shape + 1 < cells.size() && std::ranges::count(header, "count") > 0;
  if (is_short && std::all_of(cells.begin() + static_cast<std::ptrdiff_t>(shape) + 1, cells.end(),
                              [](const std::string& cell) { return cell == "NA"; }))
    cells.emplace_back("NA");
}

Dump dump_of_row(CsvRow& row, const Dump& named) {
  Dump dump = named;
  if (row.text("op name").empty()) return dump;
  dump.op_type = row.text("op type");
  dump.op_name = row.text("op name");
  dump.task_id = row.number<std::uint32_t>("task id");
  dump.stream_id = row.number<std::uint32_t>("stream id");
  dump.time_us = row.number<std::uint64_t>("timestamp").value_or(0);
  dump.name = fmt::format("{}.{}.{}.{}.{}", flat_name(dump.op_type), flat_name(dump.op_name), dump.task_id.value_or(0),
                          dump.stream_id.value_or(0), dump.time_us);
  return dump;
}

// The rows of one run of an operator stand together, with rising slots.
bool continues(const Dump& last, const Dump& next, const Tensor& tensor) {
  return last.op_name == next.op_name && last.task_id == next.task_id && last.stream_id == next.stream_id &&
         last.find(tensor.role, tensor.index) == nullptr;
}

bool is_header(const std::vector<std::string>& cells) {
  return std::ranges::any_of(cells, [](const std::string& cell) {
    const std::string lower = ascii_lowercase(cell);
    return lower == "input/output" || lower == "io";
  });
}

// Takes a title and blank lines off `text`, and returns how many lines that was.
std::size_t skip_to_header(std::string_view& text) {
  constexpr std::size_t kMaxTitleLines = 10;
  std::string_view rest = text;
  for (std::size_t line = 0, attributes = 0; line <= kMaxTitleLines + attributes && !rest.empty(); ++line) {
    const std::size_t line_end = std::min(rest.find_first_of("\r\n"), rest.size() - 1);
    const std::size_t end = line_end + (rest.substr(line_end).starts_with("\r\n") ? 2 : 1);
    const bool is_attribute = rest.starts_with('#');  // a capture has any number of these
    attributes += is_attribute;
    if (!is_attribute && is_header(CsvReader(rest.substr(0, end)).next().value_or({}))) return text = rest, line;
    rest.remove_prefix(end);
  }
  return 0;
}

Dump with_title(Dump dump, std::string_view title) {
  if (title.empty()) return dump;
  dump.attributes = parse_statistics_title(title);
  if (const std::string* name = find_attribute(dump.attributes, dump_data::kNameAttribute)) dump.op_name = *name;
  return dump;
}

// Every writer ends each row with a line feed, but an editor may drop the last one. Without it, the last cell must be
// one that a cut cannot have changed in meaning: a count stays zero or not, but 65504 may have become 655.
bool may_end_inside_cell(std::string_view table) {
  if (table.ends_with('\n') || table.find('\r') != std::string_view::npos)
    return false;  // a spreadsheet's rows have both
  CsvReader reader(table);
  const std::vector<std::string> header = reader.next().value_or({});
  CsvReader last_row(table.substr(table.rfind('\n') + 1));
  const std::vector<std::string> cells = last_row.next().value_or({});
  if (cells.empty() || cells.size() != header.size() || header.back().empty() || table.ends_with('"')) return false;
  const std::string column = column_name(header.back());
  if (cells.back().empty()) return true;
  std::string number = cells.back();
  std::ranges::replace(number, ',', '.');
  const bool is_measure = column.starts_with("l2norm") || (column.ends_with(" value") && column != "md5 value");
  return is_measure && std::isfinite(parse_number<double>(number).value_or(NAN));
}

// Fails on the signs of a file that was cut short, other than a row that lacks cells. `dumps` were parsed from `text`.
Outcome check_whole(std::string_view text, const std::vector<Dump>& dumps) {
  skip_to_header(text);
  if (dumps.empty() || (dumps.size() == 1 && dumps[0].tensors.empty())) {
    // We end the file of an operator without tensors in a blank line, to tell it from one that was cut.
    if (!dumps.empty() && (text.ends_with("\n\n") || text.ends_with("\n\r\n"))) return {};
    return refuse(ProblemKind::damaged, "it has a header and no rows: it is cut short, or nothing was dumped");
  }
  if (!may_end_inside_cell(text)) return {};
  return refuse(ProblemKind::damaged, "its last row has no line ending, so its last cell may be cut short");
}

Result<std::vector<Dump>> read_statistics(const Dump& named) {
  const auto bytes = read_whole_file(*named.file, kMaxStatisticsSize);
  const auto text = bytes ? utf8_text(*bytes) : bytes.error();
  auto dumps = text ? parse_statistics_file(*text, named) : text.error();
  const Outcome whole = dumps ? check_whole(*text, *dumps) : Outcome();
  if (whole) return dumps;
  if (dumps->size() < 2) return whole;
  Dump& lost = dumps->emplace_back(named);  // the other operators of a table are still read
  lost.op_name = named.name;
  lost.set_problem(whole);
  return dumps;
}

Claim read_statistics_file(const Candidate& file) {
  std::string_view stem = file.name;
  if (!ascii_lowercase(stem).ends_with(kStatisticsSuffix)) return std::nullopt;
  stem.remove_suffix(kStatisticsSuffix.size());
  const auto parsed_name = parse_dump_name(stem);
  const bool named_like_one = parsed_name || ascii_lowercase(stem) == kSharedStatisticsName;
  if (!named_like_one && !file.must_be_dump) return claim_without_dumps();
  Dump named = parsed_name.value_or(Dump{.name = std::string(stem)});
  if (!named_like_one) named.op_name = stem;
  named.kind = FileKind::statistics;
  named.file = file.path;

  auto dumps = read_statistics(named);
  if (dumps) return std::move(*dumps);
  named.set_problem(dumps.error().of_file(*file.path));
  return claim_one(std::move(named));
}

}  // namespace

const Importer kStatisticsImporter{read_statistics_file};

Result<std::vector<Dump>> parse_statistics_file(std::string_view text, const Dump& file) {
  const std::string_view whole = text;
  const std::size_t title_lines = skip_to_header(text);
  const Dump named = with_title(file, whole.substr(0, whole.size() - text.size()));
  CsvReader reader(text);
  auto header = reader.next();
  if (!header) return header.error();
  for (std::string& column : *header) column = column_name(column);
  if (!is_header(*header))
    return failure(Status::invalid_param, "the first line is not the header of a statistics file");
  const auto columns = static_cast<std::size_t>(std::ranges::find(*header, "") - header->begin());

  std::vector<Dump> dumps;
  const auto add_row = [&](std::vector<std::string>& cells) -> Outcome {
    const std::size_t line = title_lines + reader.line();
    restore_count(*header, columns, cells);
    if (cells.size() < columns)
      return failure(Status::invalid_param, "line {} has {} of {} cells", line, cells.size(), columns);
    CsvRow row(*header, cells, reader.separator() != ',');
    Tensor tensor = tensor_of_row(row);
    Dump dump = dump_of_row(row, named);
    if (!row.outcome())
      return is_header(cells) ? Outcome() : row.outcome().in(fmt::format("line {}", line));  // files that were joined
    if (dumps.empty() || !continues(dumps.back(), dump, tensor)) dumps.push_back(std::move(dump));
    dumps.back().insert(std::move(tensor));
    return {};
  };
  Outcome first_fault;
  std::size_t faults = 0;
  for (auto cells = reader.next(); !cells || !cells->empty(); cells = reader.next()) {
    const Outcome added = cells ? add_row(*cells) : cells.error();
    if (!added && faults++ == 0) first_fault = added;
  }
  // A file of one operator is lost with any row. In a table of many, a row costs only itself.
  if (faults > 0 && (dumps.empty() || std::ranges::count(*header, "op name") == 0)) return first_fault;
  if (faults > 0) {
    Dump& lost = dumps.emplace_back(named);
    lost.op_name = named.name;
    lost.set_problem(
        (faults == 1 ? first_fault : first_fault.in(fmt::format("{} rows are left out, the first", faults)))
            .of_file(""));
  }
  if (dumps.empty() && !named.op_name.empty()) dumps.push_back(named);
  return dumps;
}

}  // namespace datadump::store
