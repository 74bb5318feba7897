// Comma-separated values, as in RFC 4180.
#pragma once

#include <forward_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/support/outcome.hpp"

namespace datadump {

// A cell that stays text. It is quoted if need be, and gets a leading apostrophe if a spreadsheet would
// evaluate it. Numbers do not go through this.
std::string csv_text(std::string_view text);

enum class CsvDialect {
  // As editors and spreadsheets save it: blank rows, spaces around cells, line breaks in quoted cells, and semicolons
  // or tabs if the first line has no comma.
  spreadsheet,
  // A row is a line, so a quote that is never closed spoils only that row. Blank rows are skipped. A line without
  // quotes is only split at its commas, and its cells keep their spaces.
  lines,
  // A row is a line, split at its first comma: the second cell may hold commas without being quoted. Spaces and quotes
  // around a cell are dropped. A line without a comma is skipped.
  pairs,
};

// Every dialect takes a byte order mark before a row, and any line ending. `text` must outlive the reader.
class CsvReader {
 public:
  explicit CsvReader(std::string_view text, CsvDialect dialect = CsvDialect::spreadsheet);

  // Moves to the next row, and says whether there is one. Fails on a quote that is never closed, and leaves no cells.
  Result<bool> advance();

  // Of the current row, and valid until the next. Only quoted cells are copied.
  [[nodiscard]] std::span<const std::string_view> cells() const { return cells_; }
  // The current row as it is written, without its line ending.
  [[nodiscard]] std::string_view row_text() const { return row_text_; }
  // Where the current row began, from 1.
  [[nodiscard]] std::size_t line() const { return row_line_; }

  [[nodiscard]] char separator() const { return separator_; }

  // Advances, and returns a copy of the cells; none at the end.
  Result<std::vector<std::string>> next();

 private:
  // Each takes one row off `rest_`, and leaves no cells if it is to be skipped. False means an unclosed quote.
  bool take_spreadsheet_row();
  bool take_line_row();
  void take_pair_row();

  std::string_view take_line();
  bool take_cells(std::string_view& text, char separator);

  std::string_view rest_;
  CsvDialect dialect_;
  char separator_ = ',';
  std::size_t line_ = 1;
  std::size_t row_line_ = 1;
  std::string_view row_text_;
  std::vector<std::string_view> cells_;
  std::forward_list<std::string> unquoted_;  // what quoted cells point into; a list, so that they stay in place
};

}  // namespace datadump
