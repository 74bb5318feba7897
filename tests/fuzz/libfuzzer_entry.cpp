// Runs the target named by DATADUMP_FUZZ_TARGET. Without that variable, lists each target and its seed files.
#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "tests/fuzz/target.hpp"

namespace {

using datadump::fuzz::all_targets;
using datadump::fuzz::Target;

const Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* wanted = std::getenv("DATADUMP_FUZZ_TARGET");
  for (const Target* target : all_targets()) {
    if (wanted != nullptr && target->name == wanted) chosen = target;
    if (wanted != nullptr) continue;
    for (const auto& seed : target->seed_files()) fmt::print("{}\t{}\n", target->name, seed.native());
  }
  if (chosen == nullptr) std::exit(wanted == nullptr ? EXIT_SUCCESS : EXIT_FAILURE);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->run(std::as_bytes(std::span(data, size)));
  return 0;
}
