// Reads a Python pickle as data. Nothing in it is imported, called or run: a call stays the record of a call.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "runtime/support/bytes.hpp"
#include "runtime/support/outcome.hpp"
#include "runtime/tensor/elements.hpp"

namespace datadump::store {

class Pickle {
 public:
  static constexpr std::size_t kMaxValues = 10'000'000;

  enum class Kind {
    other,       // None, or an integer that needs more than 64 bits
    integer,     // or a bool
    real,        // `integer` has the bits of the double
    text,        // in UTF-8
    bytes,       // in `text`; a string of Python 2 too
    sequence,    // a tuple, a list or a set
    dictionary,  // `items` are keys and values in turn
    global,      // `text` is module.name
    // `items` are the callable, its arguments as a sequence, and then keys and values that were set on it. What was
    // appended to it has the key None.
    call,
    persistent,  // `items` is the id
  };

  // Values may be shared, and may hold themselves.
  struct Value {
    Kind kind = Kind::other;
    std::int64_t integer = 0;
    std::string text = {};
    std::vector<const Value*> items = {};
    const Value* state = nullptr;  // what the result of a call was given, as a rule its attributes

    // Whatever is missing reads as None.
    [[nodiscard]] const Value& operator[](std::size_t index) const;
    // Nothing unless it is a sequence of at most kMaxRank integers, none of them negative.
    [[nodiscard]] std::optional<Shape> dimensions() const;
  };

  // Takes one pickle off the front of `bytes`. The result lives as long as this object.
  Result<const Value*> read(Bytes& bytes);

 private:
  std::deque<Value> values_;
};

}  // namespace datadump::store
