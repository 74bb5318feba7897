// Printing for people. Names may hold any bytes, so all text goes through printable().
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "runtime/support/log.hpp"
#include "runtime/support/outcome.hpp"
#include "runtime/support/parallel.hpp"
#include "runtime/tensor/statistics.hpp"

namespace datadump {

inline constexpr int kExitFine = 0;
inline constexpr int kExitFinding = 1;
inline constexpr int kExitNotDone = 2;

// Prints the reason, and returns kExitNotDone.
inline int fail(std::string_view reason) {
  log_to_stderr(Severity::error, reason);
  return kExitNotDone;
}
inline int fail(const Outcome& outcome) { return fail(outcome.reason()); }

void print_text_line(std::string_view text);

template <class... Args>
void print_line(fmt::format_string<Args...> format, Args&&... args) {
  print_text_line(fmt::format(format, std::forward<Args>(args)...));
}

// All lines but the first are indented.
void print_paragraph(std::span<const std::string> lines);

// As a shell takes it, in quotes if need be.
std::string shell_word(std::string_view text);

// Integers exactly, floats with six digits, "-" for none.
std::string number_text(const std::optional<Number>& number);

// Columns that line up. One that is empty in every row is left out.
class Table {
 public:
  // A header that begins with '>' is that of a column of numbers, which is aligned on the right.
  explicit Table(std::vector<std::string> headers) : rows_{std::move(headers)} {}

  void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
  void print(std::string_view indent = "");

 private:
  std::vector<std::vector<std::string>> rows_;
};

// Shows a line on stderr while a stage takes long. Empty unless that is a terminal.
Progress terminal_progress();

// To stderr: the first few, and how many more there are.
void print_notes(std::span<const std::string> notes);
// To stderr, all of them. Returns `status`, or kExitNotDone if there are any.
int print_errors(std::span<const std::string> errors, int status);

}  // namespace datadump
