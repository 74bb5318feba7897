// Records as text, in the words of CANN's host.
#pragma once

#include <string>

#include "runtime/kernel/ring/records.hpp"

namespace datadump::ring {

// CANN's host leaves out tensors of doubles and of types narrower than a byte.
enum class Types { as_cann, all };

// Whether append_text() shows the tensor.
bool is_shown(const Tensor& tensor, Types types);

void append_text(std::string& text, const Source& source, const Record& record, Types types);

// Spells the control characters that would act on a terminal as \xNN. Newlines and tabs stay.
std::string for_terminal(std::string_view text);

}  // namespace datadump::ring
