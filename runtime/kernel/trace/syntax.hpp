// The text of events, as trees.
//
//   payload := '#' node (' #' node)*
//   node    := atom | name | name '{' node (',' node)* '}' | '[' (node (',' node)*)? ']'
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/support/outcome.hpp"
#include "schema/op_trace.hpp"

namespace datadump::trace {

// The nodes of a tree lie in one array, each followed by what it holds. So a Node is only passed by reference.
struct Node {
  class Iterator {
   public:
    explicit Iterator(const Node* at) : at_(at) {}
    const Node& operator*() const { return *at_; }
    Iterator& operator++() { return *this = Iterator(at_ + at_->extent); }
    bool operator==(const Iterator&) const = default;

   private:
    const Node* at_;
  };

  // These are of the arguments, or of the items of a list.
  [[nodiscard]] Iterator begin() const { return Iterator(this + 1); }
  [[nodiscard]] Iterator end() const { return Iterator(this + extent); }
  const Node& operator[](std::size_t index) const;

  [[nodiscard]] std::int64_t integer() const { return static_cast<std::int64_t>(number); }

  std::string_view text;  // a name, an atom as it is written, or a text without its quotes
  std::uint64_t number = 0;
  Form form = Form::list;
  std::optional<Term> term;  // none for a name that the schema lacks
  std::uint32_t size = 0;    // of its arguments or items
  std::uint32_t extent = 1;  // this node and all below it
};

// Keeps its memory from one payload to the next.
class PayloadParser {
 public:
  static constexpr int kMaxDepth = 32;

  // Takes a payload off the front of `text`, and returns a list of its nodes.
  // They refer to `text`, and are valid until the next call.
  Result<const Node*> parse(std::string_view& text);

 private:
  bool node(int depth);
  bool children(char closer, int depth);
  bool word(Node& into);
  bool accept(char wanted);

  std::vector<Node> nodes_;
  std::string_view rest_;
};

// Whether a term is known and has the arguments that the schema gives it, at every depth.
bool conforms(const Node& term);

}  // namespace datadump::trace
