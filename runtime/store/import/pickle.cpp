#include "runtime/store/import/pickle.hpp"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <unordered_map>

#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"
#include "schema/containers.hpp"

namespace datadump::store {
namespace {

using Value = Pickle::Value;
using Kind = Pickle::Kind;

const Value kPickledNone;

// Protocol 0 writes a str in Latin-1, with \uXXXX and \UXXXXXXXX for other characters and for the backslash.
std::string from_raw_unicode_escape(std::string_view line) {
  std::string text;
  while (!line.empty()) {
    const std::size_t digits = line.starts_with("\\u") ? 4 : line.starts_with("\\U") ? 8 : 0;
    std::uint32_t code = static_cast<unsigned char>(line[0]);
    const bool is_escape = digits > 0 && line.size() >= 2 + digits;
    if (is_escape) std::from_chars(&line[2], &line[2] + digits, code, 16);
    utf8::unchecked::append(code, std::back_inserter(text));
    line.remove_prefix(is_escape ? 2 + digits : 1);
  }
  return text;
}

// After the first fault, every step is harmless and the fault is what is reported.
class PickleMachine {
 public:
  PickleMachine(Bytes& bytes, std::deque<Value>& values) : bytes_(bytes), values_(values) {}

  Result<const Value*> run() {
    for (PickleOpcode opcode{}; outcome_ && (opcode = static_cast<PickleOpcode>(number(1))) != PickleOpcode::stop;) {
      if (outcome_) step(opcode);
      if (values_.size() + stack_.size() + marks_.size() + memo_.size() > Pickle::kMaxValues)
        return refuse(ProblemKind::too_large, "its pickle has more than {} values", Pickle::kMaxValues);
    }
    const Value* result = take_top();
    return outcome_ ? Result<const Value*>(result) : outcome_;
  }

 private:
  void step(PickleOpcode opcode) {
    using enum PickleOpcode;
    switch (opcode) {
      case proto: take(1); return;
      case frame: take(8); return;
      case mark: return marks_.push_back(stack_.size());
      case pop:  // of a mark, if that is on top
        if (!marks_.empty() && marks_.back() == stack_.size()) return marks_.pop_back();
        pop_items(1);
        return;
      case pop_mark: pop_items(count_from_mark()); return;
      case dup: return stack_.push_back(top());

      case next_buffer:  // its bytes are not in the file
      case none: return push({});
      case readonly_buffer: return;
      case newtrue: return push({Kind::integer, 1});
      case newfalse: return push({Kind::integer, 0});
      case binint1: return push({Kind::integer, number(1)});
      case binint2: return push({Kind::integer, number(2)});
      case binint: return push_signed(4);
      case long1: return push_signed(number(1));
      case long4: return push_signed(number(4));
      case text_int:
      case text_long: return push_decimal(line());
      case binfloat: return push({Kind::real, static_cast<std::int64_t>(__builtin_bswap64(number(8)))});
      case text_float: return push({Kind::real, std::bit_cast<std::int64_t>(parse_number<double>(line()).value_or(0))});

      case short_binunicode: return push_sized(Kind::text, 1);
      case binunicode: return push_sized(Kind::text, 4);
      case binunicode8: return push_sized(Kind::text, 8);
      case text_unicode: return push({Kind::text, 0, from_raw_unicode_escape(line())});
      case text_string: return push_quoted(line());
      case short_binstring:
      case short_binbytes: return push_sized(Kind::bytes, 1);
      case binstring:
      case binbytes: return push_sized(Kind::bytes, 4);
      case bytearray8:
      case binbytes8: return push_sized(Kind::bytes, 8);

      case empty_tuple:
      case empty_set:
      case empty_list: return push({Kind::sequence});
      case empty_dict: return push({Kind::dictionary});
      case tuple1: return gather(Kind::sequence, 1);
      case tuple2: return gather(Kind::sequence, 2);
      case tuple3: return gather(Kind::sequence, 3);
      case list:
      case frozenset:
      case tuple: return gather(Kind::sequence, count_from_mark());
      case dict: return gather(Kind::dictionary, count_from_mark());
      case append: return append_items(1);
      case appends:
      case additems: return append_items(count_from_mark());
      case setitem: return set_items(2);
      case setitems: return set_items(count_from_mark());

      case global: return push_global();
      case stack_global: {
        const std::vector<const Value*> parts = pop_items(2);
        return push({Kind::global, 0, parts[0]->text.substr(0, kMaxName) + '.' + parts[1]->text.substr(0, kMaxName)});
      }
      case ext1: return take(1), push({Kind::global});
      case ext2: return take(2), push({Kind::global});
      case ext4: return take(4), push({Kind::global});
      case newobj:
      case reduce: return gather(Kind::call, 2);
      case newobj_ex: return call_with_keywords();
      case inst:
        gather(Kind::sequence, count_from_mark());
        push_global();
        std::swap(stack_.back(), stack_[stack_.size() - 2]);
        return gather(Kind::call, 2);
      case obj: return gather(Kind::sequence, std::max<std::size_t>(count_from_mark(), 1) - 1), gather(Kind::call, 2);
      case build: {
        const Value* state = take_top();
        top()->state = state;
        return;
      }
      case binpersid: return gather(Kind::persistent, 1);
      case text_persid: return push_printed_tuple(line()), gather(Kind::persistent, 1);

      case memoize: return remember(std::ssize(memo_));
      case binput: return remember(number(1));
      case long_binput: return remember(number(4));
      case text_put: return remember(parse_number<std::int64_t>(line()).value_or(-1));
      case binget: return recall(number(1));
      case long_binget: return recall(number(4));
      case text_get: return recall(parse_number<std::int64_t>(line()).value_or(-1));
      case stop: return;
    }
    outcome_ = refuse(ProblemKind::damaged, "its pickle has the unknown opcode {:#04x}", static_cast<int>(opcode));
  }

  void fail() {
    if (outcome_) outcome_ = refuse(ProblemKind::damaged, "its pickle is damaged or cut short");
  }

  Bytes take(std::uint64_t size) {
    if (size > bytes_.size()) return fail(), Bytes();
    return std::exchange(bytes_, bytes_.subspan(size)).first(size);
  }

  // Little-endian, of up to 8 bytes.
  std::int64_t number(std::size_t size) {
    std::int64_t value = 0;
    std::ranges::copy(take(size), std::as_writable_bytes(std::span(&value, 1)).begin());
    return value;
  }

  std::string_view line() {
    const std::string_view text = text_of(take(text_of(bytes_).find('\n')));
    take(1);
    return text;
  }

  void push(Value value) { stack_.push_back(&values_.emplace_back(std::move(value))); }
  void push_sized(Kind kind, std::size_t width) { push({kind, 0, std::string(text_of(take(number(width))))}); }
  void push_global() {
    const std::string_view module = line().substr(0, kMaxName);
    push({Kind::global, 0, fmt::format("{}.{}", module, line().substr(0, kMaxName))});
  }
  void push_decimal(std::string_view text) {
    consume_suffix(text, "L");
    const auto integer = parse_number<std::int64_t>(text);
    push({integer ? Kind::integer : Kind::other, integer.value_or(0)});
  }
  // Escapes stay as they are.
  void push_quoted(std::string_view text) {
    const std::size_t open = text.find_first_of("'\"");
    const std::size_t close = text.find_last_of("'\"");
    open < close ? push({Kind::text, 0, std::string(text.substr(open + 1, close - open - 1))}) : push_decimal(text);
  }
  // Protocol 0 has an id as Python prints it: ('storage', <class 'torch.FloatStorage'>, '0', 'cpu', 4)
  void push_printed_tuple(std::string_view text) {
    consume_suffix(text, ")");
    const std::vector<std::string_view> items = split(text.substr(0, 4 * kMaxName), ',');
    for (const std::string_view item : items) push_quoted(trimmed(item));
    gather(Kind::sequence, items.size());
  }
  void push_signed(std::int64_t size) {
    if (size > 8) return take(size), push({});
    const std::int64_t unused_bits = 64 - 8 * size;
    push({Kind::integer, size == 0 ? 0 : number(size) << unused_bits >> unused_bits});
  }

  Value* top() { return stack_.emplace_back(take_top()); }

  Value* take_top() {
    if (stack_.empty()) fail(), push({});
    Value* last = stack_.back();
    stack_.pop_back();
    return last;
  }

  std::size_t count_from_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) return fail(), 0;
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  std::vector<const Value*> pop_items(std::size_t count) {
    std::vector<const Value*> items(count);
    while (count > 0) items[--count] = take_top();
    return items;
  }

  void gather(Kind kind, std::size_t count) { push({kind, 0, {}, pop_items(count)}); }

  void set_items(std::size_t count) {
    const std::vector<const Value*> items = pop_items(count);
    std::ranges::copy(items, std::back_inserter(top()->items));
  }

  void append_items(std::size_t count) {
    const std::vector<const Value*> items = pop_items(count);
    Value& container = *top();
    for (const Value* item : items) {
      if (container.kind == Kind::call) container.items.push_back(&kPickledNone);
      container.items.push_back(item);
    }
  }

  // Keywords are set on the call, so that what they hold is not lost.
  void call_with_keywords() {
    const Value* keywords = take_top();
    gather(Kind::call, 2);
    if (!keywords->items.empty()) top()->items.insert(top()->items.end(), {&kPickledNone, keywords});
  }

  void remember(std::int64_t key) { memo_[key] = top(); }
  void recall(std::int64_t key) { memo_.contains(key) ? stack_.push_back(memo_[key]) : fail(); }

  static constexpr std::size_t kMaxName = 256;

  Bytes& bytes_;
  std::deque<Value>& values_;
  std::vector<Value*> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::int64_t, Value*> memo_;
  Outcome outcome_;
};

}  // namespace

const Pickle::Value& Pickle::Value::operator[](std::size_t index) const {
  return index < items.size() ? *items[index] : kPickledNone;
}

std::optional<Shape> Pickle::Value::dimensions() const {
  if (kind != Kind::sequence || items.size() > kMaxRank) return std::nullopt;
  Shape integers;
  for (const Value* item : items) {
    if (item->kind != Kind::integer || item->integer < 0) return std::nullopt;
    integers.push_back(item->integer);
  }
  return integers;
}

Result<const Pickle::Value*> Pickle::read(Bytes& bytes) { return PickleMachine(bytes, values_).run(); }

}  // namespace datadump::store
