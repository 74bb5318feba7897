#include <random>

#include "tests/fuzz/target.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/files.hpp"

namespace datadump::fuzz {
namespace {

constexpr int kMutationsPerTarget = 400;

Buffer mutated(Buffer input, std::mt19937& random) {
  constexpr std::array kTelling{0x00, 0x01, 0x7F, 0x80, 0xFF, 0x0A, 0x2C, 0x39};
  for (auto edits = 1 + random() % 4; edits > 0 && !input.empty(); --edits) {
    // Heads are at the front, and that is where damage matters.
    const std::size_t at = random() % (random() % 2 == 0 ? std::min<std::size_t>(input.size(), 128) : input.size());
    switch (random() % 8) {
      case 0: input.resize(at); break;
      case 1: input.erase(input.begin() + static_cast<std::ptrdiff_t>(at)); break;
      case 2:
      case 3: input[at] = static_cast<std::byte>(kTelling[random() % kTelling.size()]); break;
      default: input[at] ^= static_cast<std::byte>(1U << random() % 8);
    }
  }
  return input;
}

TEST_CASE("every hand-written reader survives mutations of its seeds") {
  REQUIRE_FALSE(all_targets().empty());
  for (const Target* target : all_targets()) {
    const auto seeds = target->seed_files();
    INFO(target->name);
    REQUIRE_FALSE(seeds.empty());
    std::mt19937 random(1);
    for (int round = 0; round < kMutationsPerTarget; ++round) {
      const auto& seed = seeds[random() % seeds.size()];
      INFO("round " << round << ", from " << seed);
      REQUIRE_NOTHROW(target->run(mutated(test::read_file(seed), random)));
    }
  }
}

}  // namespace
}  // namespace datadump::fuzz
