// Finds the events in a device's log, among whatever else it holds.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/kernel/trace/syntax.hpp"
#include "runtime/kernel/trace/task.hpp"

namespace datadump::trace {

// Takes the files of one log in their order, each in chunks of any size. It depends on no prefix of the logger, nor
// on the line break before a message's text. It joins the pieces of a long message by their thread.
class LogScanner {
 public:
  static constexpr std::size_t kMaxMessage = std::size_t{4} << 20;

  // Gets each top-level node, and what the logger wrote before it. A failure counts as damage.
  using Visitor = std::function<Outcome(const Node& node, std::string_view prefix)>;

  LogScanner(Visitor visit, Complaints& damage) : visit_(std::move(visit)), damage_(damage) {}

  void begin_file(std::string name);
  void feed(std::string_view chunk);
  void finish();

 private:
  struct Segment {
    std::uint64_t thread = 0;
    std::uint32_t number = 0;
    std::uint32_t count = 0;
  };
  struct PartialMessage {
    std::string text;
    std::string place;
    Segment last;
  };

  void end_file();
  void take_line(std::string_view line);
  // Takes a head such as "4242 Emit [Segment 1/2]" off the line.
  static std::optional<Segment> segment_head(std::string_view& line);
  void take_segment(Segment segment, std::string_view text);
  void give_up(const PartialMessage& message);
  // False if it has no marker.
  bool take_message(std::string_view text);
  [[nodiscard]] std::string place() const;

  Visitor visit_;
  Complaints& damage_;
  PayloadParser parser_;
  std::string file_;
  std::uint64_t line_number_ = 1;
  std::string unfinished_line_;
  std::string last_other_line_;
  std::optional<Segment> awaited_;  // its text is the next line
  std::map<std::uint64_t, PartialMessage> partial_by_thread_;
};

// The time in a logger's prefix, such as 2026-01-31-23:59:59.123.456 or 2026-01-31T23:59:59.123456.
// Whole seconds are too coarse to count.
std::optional<Time> time_in(std::string_view prefix);

}  // namespace datadump::trace
