// What is wrong with a file, for programs that must not depend on the wording of a reason.
#pragma once

#include <cerrno>
#include <cstdint>
#include <string_view>

namespace datadump {

enum class ProblemKind : std::uint8_t {
  none,         // a success, or a failure that is not about a file
  missing,      // there is no such file
  unreadable,   // the system does not let it be read, or it is not a regular file
  damaged,      // its content breaks the rules of its format, or ends too early
  unsupported,  // it may be intact, but is of a format or holds a type that is not read
  too_large,    // it passes one of the limits in docs/inputs.md
  unwritable,   // it cannot be created or written
};

// As JSON spells it.
constexpr std::string_view name(ProblemKind kind) {
  switch (kind) {
    case ProblemKind::none: break;
    case ProblemKind::missing: return "missing";
    case ProblemKind::unreadable: return "unreadable";
    case ProblemKind::damaged: return "damaged";
    case ProblemKind::unsupported: return "unsupported";
    case ProblemKind::too_large: return "too_large";
    case ProblemKind::unwritable: return "unwritable";
  }
  return "none";
}

// For the errno of a call that opens, lists or reads.
constexpr ProblemKind kind_of_read_error(int error) {
  return error == ENOENT || error == ENOTDIR ? ProblemKind::missing : ProblemKind::unreadable;
}

}  // namespace datadump
