#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "runtime/string_abi.hpp"

namespace datadump {

enum class Severity { warning, error };

// Receives one message a call, from any thread. Names in it are as the user gave them: any bytes.
using Log = std::function<void(Severity, std::string_view message)>;

// Writes one line, with a single system call so that lines of different threads do not mix.
void log_to_stderr(Severity severity, std::string_view message);

// Spells as \xNN what a terminal would act on, so that a name cannot move its cursor, or forge or reorder a line.
std::string printable(std::string_view text);

}  // namespace datadump
