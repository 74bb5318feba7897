// The names that msprobe gives to calls, such as Functional.linear.3.forward and Module.layers.0.Linear.backward.1.
#pragma once

#include <string>
#include <string_view>

namespace datadump::store {

struct CallKey {
  enum class Pass { forward, backward, parameters_grad };

  // Any text will do. At worst it is all the callee, of a forward call. A saved value such as loss.0.debug counts as
  // one.
  static CallKey parse(std::string_view key);

  // "linear", or the class of a module.
  [[nodiscard]] std::string_view type() const { return callee.substr(callee.rfind('.') + 1); }
  [[nodiscard]] bool is_module() const { return callee.starts_with("Module.") || callee.starts_with("Cell."); }
  // The key of the same call in another pass.
  [[nodiscard]] std::string in(Pass other) const;

  std::string_view callee;  // without the pass and the count
  std::string_view count = {};
  Pass pass = Pass::forward;
  bool has_pass = false;  // the calls of an ACL graph have none, and no recorded order
};

}  // namespace datadump::store
