#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "runtime/support/text.hpp"
#include "tests/soak/verdicts.hpp"

namespace datadump::soak {
namespace {

constexpr const char* kUsage =
    R"(usage: datadump-soak PLUGIN DIRECTORY [--seconds N] [--rate N] [--seed N] [--patience N] [--store pack]

Dumps into DIRECTORY, which must be new or empty, through the plugin at the path PLUGIN, while models load and unload
and the disk and the driver fail. The status is 0 if every verdict is ok, 1 if one is not, and 2 if it could not run.

  --seconds   how long to run (600)
  --rate      reports each second (500)
  --seed      decides the models and the errors (1)
  --patience  the seconds after which a finish counts as lost (60)
  --store     pack: dump into packs, through a buffer and under a budget; the disk then does not fail

example: datadump-soak build/release/plugin/libruntime_thread_aicpu.so soak --seconds 60 2>plugin.log
)";

constexpr std::array kCheckNames{"reports", "files", "errors", "memory", "descriptors", "threads"};

Options parse_options(std::span<char*> words) {
  if (words.size() < 2) throw std::invalid_argument("it needs a plugin and a directory; see --help");
  Options options{std::filesystem::canonical(words[0]), std::filesystem::weakly_canonical(words[1])};
  const std::map<std::string_view, std::uint64_t*> flags{{"--seconds", &options.seconds},
                                                         {"--rate", &options.rate},
                                                         {"--seed", &options.seed},
                                                         {"--patience", &options.patience}};
  for (std::size_t i = 2; i < words.size(); i += 2) {
    if (std::string_view(words[i]) == "--store") {
      const std::string_view store = i + 1 < words.size() ? words[i + 1] : "";
      if (store != "pack" && store != "files") throw std::invalid_argument("--store needs files or pack");
      options.uses_pack = store == "pack";
      continue;
    }
    const auto flag = flags.find(words[i]);
    if (flag == flags.end()) throw std::invalid_argument(fmt::format("{} is no flag; see --help", words[i]));
    *flag->second = parse_number<std::uint32_t>(i + 1 < words.size() ? words[i + 1] : "").value_or(0);
    if (*flag->second == 0) throw std::invalid_argument(fmt::format("{} needs a whole number above 0", words[i]));
  }
  return options;
}

int run_and_print(const Options& options) {
  std::filesystem::create_directories(options.directory);
  if (!std::filesystem::is_empty(options.directory)) throw std::invalid_argument(options.directory + " is not empty");
  ::unsetenv("DATADUMP_ON_ERROR");  // the checks go by each dump's status

  constexpr auto kRow = "{:>7}  {:>9}  {:>12}  {:>8}  {:>11}  {:>7}\n";
  fmt::print(kRow, "seconds", "reports", "resident KiB", "heap KiB", "descriptors", "threads");
  Observed observed;
  run(options, observed, [&, start = std::chrono::steady_clock::now()] {
    const Resources& now = observed.samples.back();
    fmt::print(kRow, (std::chrono::steady_clock::now() - start) / std::chrono::seconds(1), observed.device.posted,
               now.resident_kib, now.heap_kib, now.descriptors, now.threads);
    std::fflush(stdout);
  });

  fmt::print("\n{:>7}  injected error\n", "fired");
  for (const ErrorCount& error : errors_of(observed)) fmt::print("{:>7}  {}\n", error.fired, error.name);
  fmt::print("\n");
  bool all_hold = true;
  for (const auto& [check, holds, evidence] : verdicts_of(observed)) {
    fmt::print("{:<6}  {:<11}  {}\n", holds ? "ok" : "FAILED", kCheckNames[static_cast<int>(check)], evidence);
    all_hold = all_hold && holds;
  }
  std::fflush(stdout);
  if (observed.finding) std::_Exit(1);
  return all_hold ? 0 : 1;
}

}  // namespace
}  // namespace datadump::soak

int main(int argc, char** argv) {
  namespace soak = datadump::soak;
  const std::span words(argv + 1, argv + argc);
  if (std::ranges::count(words, std::string_view("--help")) > 0) {
    std::fputs(soak::kUsage, stdout);
    return 0;
  }
  try {
    return soak::run_and_print(soak::parse_options(words));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "datadump-soak: %s\n", error.what());
    return 2;
  }
}
