#include "runtime/support/csv.hpp"

#include <algorithm>

#include "runtime/support/log.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"
#include "runtime/support/utf8.hpp"

namespace datadump {
namespace {

// Takes all that comes before the first byte for which `is_end` holds off `text`.
std::string_view take_until(std::string_view& text, auto is_end) {
  const std::string_view taken(text.begin(), std::ranges::find_if(text, is_end));
  text.remove_prefix(taken.size());
  return taken;
}

constexpr auto kIsLineEnd = [](char byte) { return byte == '\n' || byte == '\r'; };

char separator_of(std::string_view text) {
  const std::string_view first_line = take_until(text, kIsLineEnd);
  const std::size_t other = first_line.find_first_of(";\t");
  return other != std::string_view::npos && first_line.find(',') == std::string_view::npos ? first_line[other] : ',';
}

std::string_view without_quotes(std::string_view cell) {
  cell = trimmed(cell);
  if (consume_prefix(cell, "\"")) consume_suffix(cell, "\"");
  return cell;
}

}  // namespace

std::string csv_text(std::string_view text) {
  std::string cell = printable(text);
  if (trimmed(cell).substr(0, 1).find_first_of("=+-@") == 0) cell.insert(0, 1, '\'');
  if (std::ranges::none_of(cell, [](char byte) { return byte == ',' || byte == ';' || byte == '"'; })) return cell;
  std::string quoted = "\"";
  quoted.reserve(2 * cell.size() + 2);
  for (const char byte : cell) {
    if (byte == '"') quoted += byte;
    quoted += byte;
  }
  quoted += '"';
  return quoted;
}

CsvReader::CsvReader(std::string_view text, CsvDialect dialect)
    : rest_(text), dialect_(dialect), separator_(separator_of(rest_)) {}

Result<bool> CsvReader::advance() {
  cells_.clear();
  while (cells_.empty() && !rest_.empty()) {
    rest_ = without_byte_order_mark(rest_);
    unquoted_.clear();
    row_line_ = line_;
    bool quotes_are_closed = true;
    switch (dialect_) {
      case CsvDialect::spreadsheet: quotes_are_closed = take_spreadsheet_row(); break;
      case CsvDialect::lines: quotes_are_closed = take_line_row(); break;
      case CsvDialect::pairs: take_pair_row(); break;
    }
    if (!quotes_are_closed) {
      cells_.clear();
      return refuse(ProblemKind::damaged, "line {}: a quote is never closed",
                    dialect_ == CsvDialect::lines ? row_line_ : line_);
    }
  }
  return !cells_.empty();
}

Result<std::vector<std::string>> CsvReader::next() {
  if (const auto moved = advance(); !moved) return moved.error();
  return std::vector<std::string>(cells_.begin(), cells_.end());
}

bool CsvReader::take_spreadsheet_row() {
  const std::string_view start = rest_;
  if (!take_cells(rest_, separator_)) return false;
  row_text_ = start.substr(0, start.size() - rest_.size());
  take_line();  // only its ending is left
  if (std::ranges::all_of(cells_, &std::string_view::empty)) cells_.clear();
  return true;
}

bool CsvReader::take_line_row() {
  std::string_view row = row_text_ = take_line();
  if (row.find_first_not_of(", \t\"") == std::string_view::npos) return true;
  if (row.find('"') != std::string_view::npos) {  // a spreadsheet has saved it
    return take_cells(row, separator_of(row));
  }
  do {
    cells_.push_back(take_until(row, [](char byte) { return byte == ','; }));
  } while (consume_prefix(row, ","));
  return true;
}

void CsvReader::take_pair_row() {
  row_text_ = take_line();
  const std::size_t comma = row_text_.find(',');
  if (comma == std::string_view::npos) return;
  cells_ = {without_quotes(row_text_.substr(0, comma)), without_quotes(row_text_.substr(comma + 1))};
}

std::string_view CsvReader::take_line() {
  const std::string_view taken = take_until(rest_, kIsLineEnd);
  consume_prefix(rest_, "\r");
  consume_prefix(rest_, "\n");
  ++line_;
  return taken;
}

// Stops at the first line ending outside quotes.
bool CsvReader::take_cells(std::string_view& text, char separator) {
  const auto take_plain = [&] {
    return trimmed(take_until(text, [separator](char byte) { return byte == separator || kIsLineEnd(byte); }));
  };
  do {
    take_until(text, [](char byte) { return byte != ' '; });
    if (!text.starts_with('"')) {
      cells_.push_back(take_plain());
      continue;
    }
    std::string& cell = unquoted_.emplace_front();
    while (consume_prefix(text, "\"")) {
      cell += take_until(text, [](char byte) { return byte == '"'; });
      if (!consume_prefix(text, "\"")) return false;
      if (text.starts_with('"')) cell += '"';
    }
    line_ += static_cast<std::size_t>(std::ranges::count(cell, '\n'));
    cells_.emplace_back(cell.append(take_plain()));
  } while (consume_prefix(text, {&separator, 1}));
  return true;
}

}  // namespace datadump
