#include "runtime/kernel/trace/emitter.hpp"

#include <unistd.h>

#include <algorithm>
#include <iterator>

namespace datadump::trace {
namespace {

template <class... Arguments>
std::string call(Term term, const Arguments&... arguments) {
  std::string text(describe(term)->text);
  char separator = '{';
  (fmt::format_to(std::back_inserter(text), "{}{}", std::exchange(separator, ','), arguments), ...);
  return text += '}';
}

std::string list(const auto& items) { return fmt::format("[{}]", fmt::join(items, ",")); }

std::string range_call(Range range) {
  const auto hex = [](std::uint64_t value) { return fmt::format("{}{:x}", *describe(Form::address)->prefix, value); };
  return call(Term::range, hex(range.begin), hex(range.end), hex(range.end - range.begin));
}

std::string attribute_list(const std::vector<Attribute>& attributes) {
  std::vector<std::string> items;
  items.reserve(attributes.size());
  for (const auto [value, is_expression] : attributes) {
    items.push_back(fmt::format("{}{}", is_expression ? *describe(Form::expression)->prefix : "", value));
  }
  return list(items);
}

// The syntax has no escapes, and PyPTO's readers split even a text at spaces and punctuation.
std::string quoted_name(std::string text) {
  constexpr std::string_view kSpecial = "\"#,[]{}";
  const auto is_special = [&](char each) {
    return static_cast<unsigned char>(each) <= ' ' || kSpecial.find(each) != std::string_view::npos;
  };
  std::ranges::replace_if(text, is_special, '_');
  return fmt::format("\"{}\"", text);
}

std::string logger_prefix() {
  using namespace std::chrono;
  const auto now = floor<microseconds>(system_clock::now());
  const year_month_day date = floor<days>(now);
  const hh_mm_ss time(now - floor<days>(now));
  return fmt::format("[DEBUG] {:04}-{:02}-{:02}-{:02}:{:02}:{:02}.{:03}.{:03} {} Emit", int{date.year()},
                     unsigned{date.month()}, unsigned{date.day()}, time.hours().count(), time.minutes().count(),
                     time.seconds().count(), time.subseconds().count() / 1000, time.subseconds().count() % 1000,
                     ::gettid());
}

// The messages about one task or one root instance.
class Messages {
 public:
  Messages(Term event, std::string id) : event_(event), id_(std::move(id)) {}

  template <class... Arguments>
  Messages& add(Term action, const Arguments&... arguments) {
    const std::string text = fmt::format("{} #{}", kMarker, call(event_, id_, call(action, arguments...)));
    const std::size_t count = (text.size() + kSegmentSize - 1) / kSegmentSize;
    for (std::size_t index = 0; index < count; ++index) {
      lines_ += prefix_;
      if (count > 1) lines_ += fmt::format(" {}{}/{}]", kSegmentMarker, index + 1, count);
      lines_.append("\n").append(text, index * kSegmentSize, kSegmentSize).append("\n");
    }
    return *this;
  }

  [[nodiscard]] std::string_view lines() const { return lines_; }

 private:
  Term event_;
  std::string id_;
  std::string prefix_ = logger_prefix();
  std::string lines_;
};

Messages task_messages(const RootInstance& instance, const Operation& operation, std::int64_t leaf) {
  return {Term::task_event,
          call(Term::task_id, instance.device_task, instance.dup, instance.root, operation.index, leaf)};
}

}  // namespace

Outcome Emitter::instance(const RootInstance& instance) const {
  return sink_(Messages(Term::root_event, call(Term::root_id, instance.device_task, instance.dup, instance.root))
                   .add(Term::root_dup, call(Term::function_name, quoted_name(instance.name)))
                   .add(Term::root_workspace, range_call(instance.workspace))
                   .add(Term::expressions, list(instance.expressions))
                   .lines());
}

Outcome Emitter::start(const RootInstance& instance, const Operation& operation, std::uint32_t core) const {
  const auto task = resolve(instance, operation);
  if (!task) return task.error();
  Messages messages = task_messages(instance, operation, *task->leaf);
  messages.add(Term::start, core).add(Term::attributes, attribute_list(operation.attributes));
  const auto add_operands = [&](Term count, Term each, std::span<const Operand> operands) {
    messages.add(count, operands.size());
    for (const Operand& operand : operands) {
      messages.add(each, call(Term::shape, list(operand.shape)), call(Term::offset, list(operand.offset)),
                   range_call(operand.range));
    }
  };
  const std::span<const Operand> operands = task->operands;
  add_operands(Term::input_count, Term::input, operands.first(operation.input_ranks.size()));
  add_operands(Term::output_count, Term::output, operands.last(operation.output_ranks.size()));
  return sink_(messages.lines());
}

Outcome Emitter::finish(const RootInstance& instance, const Operation& operation, std::uint32_t core) const {
  const auto leaf = AttributeReader(operation.attributes, instance.expressions).number();
  if (!leaf) return leaf.error();
  return sink_(task_messages(instance, operation, *leaf).add(Term::finish, core).lines());
}

}  // namespace datadump::trace
