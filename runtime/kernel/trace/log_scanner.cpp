#include "runtime/kernel/trace/log_scanner.hpp"

#include <algorithm>

#include "runtime/support/text.hpp"

namespace datadump::trace {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr auto kNowhere = std::string_view::npos;

// Takes all before the next payload off `text`, and returns what stood before its marker.
std::optional<std::string_view> skip_to_payload(std::string_view& text) {
  for (std::size_t at = text.find('#'); at != kNowhere; at = text.find('#', at + 1)) {
    // A device's macros leave quotes around the marker and the payload.
    std::string_view before = text.substr(0, at);
    while (before.ends_with(' ') || before.ends_with('"')) before.remove_suffix(1);
    if (consume_suffix(before, kMarker) || consume_suffix(before, kInfoMarker)) {
      consume_suffix(before, "\"");
      text.remove_prefix(at);
      return before;
    }
  }
  return std::nullopt;
}

bool has_payload(std::string_view text) { return skip_to_payload(text).has_value(); }

bool matches_pattern(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text.substr(0, pattern.size()), pattern, [](char found, char wanted) {
    return wanted == '0' ? found >= '0' && found <= '9' : wanted == '_' || found == wanted;
  });
}

}  // namespace

void LogScanner::begin_file(std::string name) {
  end_file();
  file_ = std::move(name);
  line_number_ = 1;
}

void LogScanner::feed(std::string_view chunk) {
  // Of an overlong line only the front is kept, so an event in it is found to be cut short.
  const auto keep = [&](std::string_view part) {
    unfinished_line_ += part.substr(0, kMaxMessage - unfinished_line_.size());
  };
  std::size_t newline = chunk.find('\n');
  for (std::size_t start = 0;;) {
    if (newline < start) newline = chunk.find('\n', start);
    const std::size_t end = std::min(newline, chunk.substr(0, newline).find('\r', start));
    const std::string_view part = chunk.substr(start, end - start);
    if (end == kNowhere) return keep(part);
    if (!unfinished_line_.empty()) keep(part);
    take_line(unfinished_line_.empty() ? part : unfinished_line_);
    unfinished_line_.clear();
    line_number_ += end == newline ? 1 : 0;
    start = end + 1;
  }
}

void LogScanner::finish() {
  end_file();
  for (const auto& [thread, message] : partial_by_thread_) give_up(message);
  partial_by_thread_.clear();
}

void LogScanner::end_file() {
  take_line(unfinished_line_);
  unfinished_line_.clear();
}

void LogScanner::take_line(std::string_view line) {
  line = trimmed(line);
  if (line.empty()) return;
  const std::optional<Segment> awaited = std::exchange(awaited_, std::nullopt);
  if (const auto head = segment_head(line)) {
    if (line.empty()) {
      awaited_ = head;
    } else {
      take_segment(*head, line);
    }
  } else if (awaited && (awaited->number == 1 || !has_payload(line))) {
    take_segment(*awaited, line);
  } else if (take_message(line)) {
    last_other_line_.clear();
  } else {
    last_other_line_ = line;
  }
}

std::optional<LogScanner::Segment> LogScanner::segment_head(std::string_view& line) {
  const std::size_t at = line.find(kSegmentMarker);
  if (at == kNowhere || has_payload(line.substr(0, at))) return std::nullopt;
  std::string_view rest = line.substr(at);
  consume_prefix(rest, kSegmentMarker);
  const std::string_view fraction = rest.substr(0, rest.find(']'));
  const std::size_t slash = fraction.find('/');
  const auto number = parse_number<std::uint32_t>(fraction.substr(0, slash));
  const auto count = parse_number<std::uint32_t>(fraction.substr(slash + 1));
  if (fraction == rest || slash == kNowhere || !number || !count) return std::nullopt;

  std::string_view thread = trimmed(line.substr(0, at));
  thread = trimmed(thread.substr(0, thread.rfind(' ') + 1));  // without the function's name
  thread.remove_prefix(thread.find_last_not_of(kDigits) + 1);
  line = trimmed(rest.substr(fraction.size() + 1));
  return Segment{parse_number<std::uint64_t>(thread).value_or(0), *number, *count};
}

void LogScanner::take_segment(Segment segment, std::string_view text) {
  auto entry = partial_by_thread_.extract(segment.thread);
  PartialMessage message = entry ? std::move(entry.mapped()) : PartialMessage();
  const bool continues = entry && segment.number == message.last.number + 1 && segment.count == message.last.count &&
                         message.text.size() + text.size() <= kMaxMessage;
  if (!continues) {
    if (entry) give_up(message);
    if (segment.number != 1 || !has_payload(text)) return;  // other messages are split too
    message = {.text = "", .place = place(), .last = segment};
  }
  message.text += text;
  message.last = segment;
  if (segment.number >= segment.count) {
    take_message(message.text);
  } else {
    partial_by_thread_.emplace(segment.thread, std::move(message));
  }
}

void LogScanner::give_up(const PartialMessage& message) {
  damage_.add(
      fmt::format("{}: the event lacks segment {} of {}", message.place, message.last.number + 1, message.last.count));
}

bool LogScanner::take_message(std::string_view text) {
  const auto complain = [&](const Outcome& outcome) { damage_.add(outcome.in(place()).reason()); };
  bool found = false;
  while (const auto prefix = skip_to_payload(text)) {
    found = true;
    const auto nodes = parser_.parse(text);
    if (!nodes) {
      complain(nodes.error());
      break;
    }
    for (const Node& node : **nodes) {
      if (Outcome taken = visit_(node, prefix->empty() ? last_other_line_ : *prefix); !taken) complain(taken);
    }
  }
  return found;
}

std::string LogScanner::place() const { return fmt::format("{}:{}", file_, line_number_); }

std::optional<Time> time_in(std::string_view prefix) {
  using namespace std::chrono;
  constexpr std::string_view kPattern = "0000-00-00_00:00:00_0";
  constexpr std::size_t kLongestPrefix = 512;
  prefix = prefix.substr(0, kLongestPrefix);
  while (!prefix.empty() && !matches_pattern(prefix, kPattern)) prefix.remove_prefix(1);
  if (prefix.empty()) return std::nullopt;
  const auto number = [&](std::size_t at, std::size_t size) { return *parse_number<int>(prefix.substr(at, size)); };
  const year_month_day date = year(number(0, 4)) / number(5, 2) / number(8, 2);
  std::string_view fraction = prefix.substr(kPattern.size() - 2);
  if (!date.ok() || !(consume_prefix(fraction, ".") || consume_prefix(fraction, ","))) return std::nullopt;

  Time time = sys_days(date) + hours(number(11, 2)) + minutes(number(14, 2)) + seconds(number(17, 2));
  microseconds unit = seconds(1);
  for (const char digit : fraction.substr(0, fraction.find_first_not_of(".0123456789"))) {
    if (digit != '.') time += (unit /= 10) * (digit - '0');
  }
  return time;
}

}  // namespace datadump::trace
