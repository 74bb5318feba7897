// Reads a Python pickle as data. Nothing in it is imported, called or run: a call stays the record of a call.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "runtime/support/bytes.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::store {

class Pickle {
 public:
  static constexpr std::size_t kMaxValues = 10'000'000;

  enum class Kind {
    other,    // None, a float or bytes
    integer,  // or a bool; one that needs more than 64 bits is `other`
    text,
    sequence,    // a tuple, a list or a set
    dictionary,  // `items` are keys and values in turn
    global,      // `text` is module.name
    call,        // `items` are the callable, its arguments as a sequence, and then keys and values that were set on it
    persistent,  // `items` is the id
  };

  // Values may be shared, and may hold themselves.
  struct Value {
    Kind kind = Kind::other;
    std::int64_t integer = 0;
    std::string text = {};
    std::vector<const Value*> items = {};
  };

  // Takes one pickle off the front of `bytes`. The result lives as long as this object.
  Result<const Value*> read(Bytes& bytes);

 private:
  std::deque<Value> values_;
};

}  // namespace datadump::store
