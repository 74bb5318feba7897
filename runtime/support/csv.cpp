#include "runtime/support/csv.hpp"

#include <algorithm>

#include "runtime/support/log.hpp"
#include "runtime/support/text.hpp"

namespace datadump {

std::string csv_text(std::string_view text) {
  std::string cell = printable(text);
  if (trimmed(cell).find_first_of("=+-@") == 0) cell.insert(0, 1, '\'');
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char byte : cell) quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + '"';
}

CsvReader::CsvReader(std::string_view text) : rest_(without_byte_order_mark(text)) {
  const std::string_view first_line = rest_.substr(0, rest_.find_first_of("\r\n"));
  const std::size_t other = first_line.find_first_of(";\t");
  if (other != std::string_view::npos && first_line.find(',') == std::string_view::npos) separator_ = first_line[other];
}

Result<std::vector<std::string>> CsvReader::next() {
  std::vector<std::string> cells;
  while (cells.empty() && !rest_.empty()) {
    row_line_ = line_;
    do {
      auto text = cell();
      if (!text) return text.error();
      cells.push_back(std::move(*text));
    } while (consume_prefix(rest_, {&separator_, 1}));
    consume_prefix(rest_, "\r");
    consume_prefix(rest_, "\n");
    ++line_;
    if (std::ranges::all_of(cells, &std::string::empty)) cells.clear();
  }
  return cells;
}

Result<std::string> CsvReader::cell() {
  const auto take = [&](std::size_t end) {
    const std::string_view taken = rest_.substr(0, end);
    rest_.remove_prefix(taken.size());
    return taken;
  };
  take(rest_.find_first_not_of(' '));
  std::string text;
  while (consume_prefix(rest_, "\"")) {
    text += take(rest_.find('"'));
    if (!consume_prefix(rest_, "\"")) return failure(Status::invalid_param, "line {}: a quote is never closed", line_);
    if (rest_.starts_with('"')) text += '"';
  }
  line_ += static_cast<std::size_t>(std::ranges::count(text, '\n'));
  const auto end =
      std::ranges::find_if(rest_, [this](char byte) { return byte == separator_ || byte == '\r' || byte == '\n'; });
  return text.append(trimmed(take(static_cast<std::size_t>(end - rest_.begin()))));
}

}  // namespace datadump
