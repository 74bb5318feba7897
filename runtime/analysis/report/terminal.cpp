#include "runtime/analysis/report/terminal.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <cstdio>
#include <cstring>

#include "runtime/support/text.hpp"

namespace datadump {
namespace {

constexpr std::size_t kNotesShown = 10;
constexpr std::size_t kWidestColumn = 60;  // one very long name does not push every row apart

// On the screen, where a Chinese character takes two. fmt knows the widths, but tells them only by its padding.
std::size_t columns_of(std::string_view utf8) {
  return 2 * utf8.size() - fmt::formatted_size("{:{}}", utf8, utf8.size());
}

}  // namespace

void print_text_line(std::string_view text) { fmt::print("{}\n", printable(text)); }

void print_paragraph(std::span<const std::string> lines) {
  for (const std::string& line : lines) print_line("{}{}", &line != lines.data() ? "  " : "", line);
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char each) {
    return each > 127 || std::isalnum(each) != 0 || std::strchr("_-+./:=@,%", each) != nullptr;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return fmt::format("'{}'", fmt::join(split(text, '\''), R"('\'')"));
}

std::string number_text(const std::optional<Number>& number) {
  if (!number) return "-";
  if (const double* real = std::get_if<double>(&*number)) return std::isnan(*real) ? "nan" : fmt::format("{:g}", *real);
  return std::visit([](auto integer) { return fmt::to_string(integer); }, *number);
}

void Table::print(std::string_view indent) {
  std::vector<std::string>& headers = rows_[0];
  std::vector<std::size_t> widths(headers.size());
  for (auto& row : std::span(rows_).subspan(1)) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::clamp(columns_of(row[i]), widths[i], kWidestColumn);
    }
  }
  std::vector<bool> on_the_right;
  for (std::size_t i = 0; i < headers.size(); ++i) {
    on_the_right.push_back(headers[i].starts_with('>'));
    headers[i].erase(0, on_the_right[i] ? 1 : 0);
    if (widths[i] > 0) widths[i] = std::max(widths[i], headers[i].size());
  }
  for (const auto& row : rows_) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::size_t gap = widths[i] - std::min(widths[i], columns_of(row[i]));
      line.append(on_the_right[i] ? gap : 0, ' ').append(row[i]).append((on_the_right[i] ? 0 : gap) + 2, ' ');
    }
    fmt::print("{}\n", std::string_view(line).substr(0, line.find_last_not_of(' ') + 1));
  }
}

Progress terminal_progress() {
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval(100);
  if (::isatty(STDERR_FILENO) == 0) return nullptr;
  return [due = Clock::now() + kInterval, shown = false](std::string_view stage, std::uint64_t done,
                                                         std::uint64_t total) mutable {
    if (done == total) {
      if (std::exchange(shown, false)) std::fputs("\r\x1b[K", stderr);
    } else if (Clock::now() >= due) {
      fmt::print(stderr, "\r{}: {} of {}\x1b[K", stage, done, total);
      due = Clock::now() + kInterval;
      shown = true;
    }
  };
}

void print_notes(std::span<const std::string> notes) {
  for (const std::string& note : notes.first(std::min(notes.size(), kNotesShown)))
    log_to_stderr(Severity::warning, note);
  if (notes.size() > kNotesShown)
    log_to_stderr(Severity::warning, fmt::format("and {} more like these", notes.size() - kNotesShown));
}

int print_errors(std::span<const std::string> errors, int status) {
  std::fflush(stdout);  // so that they come after the result
  for (const std::string& error : errors) status = fail(error);
  return status;
}

}  // namespace datadump
