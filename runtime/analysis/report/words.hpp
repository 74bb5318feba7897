// Phrases that the reports of scan and compare share.
#pragma once

#include <span>
#include <string>

#include "runtime/store/dump.hpp"

namespace datadump::analysis {

// A relative error: "3.1%", or "2.4e-07" where a percentage would be all zeros.
std::string error_text(double error);

// A sentence on who may have overwritten an input, given the operators between its producer and its reader.
std::string between_text(std::span<const store::Dump* const> between);

}  // namespace datadump::analysis
