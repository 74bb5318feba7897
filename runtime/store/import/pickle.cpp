#include "runtime/store/import/pickle.hpp"

#include <algorithm>
#include <unordered_map>

#include "runtime/support/refuse.hpp"
#include "schema/containers.hpp"

namespace datadump::store {
namespace {

using Value = Pickle::Value;
using Kind = Pickle::Kind;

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
    const Value* result = pop();
    return outcome_ ? Result<const Value*>(result) : outcome_;
  }

 private:
  void step(PickleOpcode opcode) {
    using enum PickleOpcode;
    switch (opcode) {
      case proto: take(1); return;
      case frame: take(8); return;
      case mark: return marks_.push_back(stack_.size());

      case none: return push({});
      case binfloat: return take(8), push({});
      case short_binbytes: return take(number(1)), push({});
      case binbytes: return take(number(4)), push({});
      case newtrue: return push({Kind::integer, 1});
      case newfalse: return push({Kind::integer, 0});
      case binint1: return push({Kind::integer, number(1)});
      case binint2: return push({Kind::integer, number(2)});
      case binint: return push_signed(4);
      case long1: return push_signed(number(1));
      case short_binstring:
      case short_binunicode: return push_text(number(1));
      case binstring:
      case binunicode: return push_text(number(4));

      case empty_tuple:
      case empty_set:
      case empty_list: return push({Kind::sequence});
      case empty_dict: return push({Kind::dictionary});
      case tuple1: return gather(Kind::sequence, 1);
      case tuple2: return gather(Kind::sequence, 2);
      case tuple3: return gather(Kind::sequence, 3);
      case tuple: return gather(Kind::sequence, count_from_mark());
      case append: return add_to_container(1);
      case setitem: return add_to_container(2);
      case appends:
      case additems:
      case setitems: return add_to_container(count_from_mark());

      case global: {
        const std::string module = line();
        return push({Kind::global, 0, module + '.' + line()});
      }
      case stack_global: {
        const Value* name = pop();
        const Value* module = pop();
        return push({Kind::global, 0, module->text.substr(0, kMaxName) + '.' + name->text.substr(0, kMaxName)});
      }
      case newobj:
      case reduce: return gather(Kind::call, 2);
      case binpersid: return gather(Kind::persistent, 1);
      case build: pop(); return;  // attributes, such as the metadata of a state_dict

      case memoize: return remember(std::ssize(memo_));
      case binput: return remember(number(1));
      case long_binput: return remember(number(4));
      case binget: return recall(number(1));
      case long_binget: return recall(number(4));
      case stop: return;
    }
    outcome_ = refuse(ProblemKind::unsupported, "its pickle has the opcode {:#04x}, which no file of tensors needs",
                      static_cast<int>(opcode));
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

  std::string line() {
    std::string text(text_of(take(text_of(bytes_).substr(0, kMaxName).find('\n'))));
    take(1);
    return text;
  }

  void push(Value value) { stack_.push_back(&values_.emplace_back(std::move(value))); }
  void push_text(std::uint64_t size) { push({Kind::text, 0, std::string(text_of(take(size)))}); }
  void push_signed(std::int64_t size) {
    if (size > 8) return take(size), push({});
    const std::int64_t unused_bits = 64 - 8 * size;
    push({Kind::integer, size == 0 ? 0 : number(size) << unused_bits >> unused_bits});
  }

  Value* pop() {
    if (stack_.empty()) fail(), push({});
    Value* top = stack_.back();
    stack_.pop_back();
    return top;
  }

  std::size_t count_from_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) return fail(), 0;
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  std::vector<const Value*> pop_items(std::size_t count) {
    std::vector<const Value*> items(count);
    while (count > 0) items[--count] = pop();
    return items;
  }

  void gather(Kind kind, std::size_t count) { push({kind, 0, {}, pop_items(count)}); }

  void add_to_container(std::size_t count) {
    const std::vector<const Value*> items = pop_items(count);
    Value* container = stack_.emplace_back(pop());
    container->items.insert(container->items.end(), items.begin(), items.end());
  }

  void remember(std::int64_t key) { memo_[key] = stack_.emplace_back(pop()); }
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

Result<const Pickle::Value*> Pickle::read(Bytes& bytes) { return PickleMachine(bytes, values_).run(); }

}  // namespace datadump::store
