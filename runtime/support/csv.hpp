// Comma-separated values, as in RFC 4180.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/support/outcome.hpp"

namespace datadump {

// A cell that stays text. It is quoted if need be, and gets a leading apostrophe if a spreadsheet would
// evaluate it. Numbers do not go through this.
std::string csv_text(std::string_view text);

// Takes files as editors and spreadsheets save them: a byte order mark, any line ending, blank lines,
// spaces around cells, and semicolons or tabs if the first line has no comma. `text` must outlive the reader.
class CsvReader {
 public:
  explicit CsvReader(std::string_view text);

  // The cells of the next row; none at the end. Fails on a quote that is never closed.
  Result<std::vector<std::string>> next();

  // Where the last row began, from 1.
  [[nodiscard]] std::size_t line() const { return row_line_; }

 private:
  Result<std::string> cell();

  std::string_view rest_;
  char separator_ = ',';
  std::size_t line_ = 1;
  std::size_t row_line_ = 1;
};

}  // namespace datadump
