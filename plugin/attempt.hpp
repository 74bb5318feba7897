#pragma once

namespace datadump::plugin {

// What `action` returns, or false if it throws. The functions of the thread context have no way to say more.
template <class Action>
bool attempt(const Action& action) noexcept {
  try {
    return action();
  } catch (...) {
    return false;
  }
}

}  // namespace datadump::plugin
