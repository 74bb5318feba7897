// How dumps are stored. With the defaults, each is a file that is written before the stream goes on.
// docs/long-runs.md says what each setting does.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/support/outcome.hpp"

namespace datadump::capture {

enum class Store { files, pack };

struct Settings {
  Store store = Store::files;
  std::uint64_t buffer = 0;  // these three are in bytes
  std::optional<std::uint64_t> max_size{};
  std::optional<std::uint64_t> min_free{};
  bool dump_on_nonfinite = false;

  // From DATADUMP_STORE and so on. An empty variable counts as not set. A failure names the variable.
  static Result<Settings> from_environment();

  // `name` is that of the variable without its prefix and in lower case, such as "max_size". Fails with invalid_param.
  Outcome set(std::string_view name, std::string_view text);
};

// Such as 4096, 1.5G, 256M, 256MiB or 256 mb. Each unit is 1,024 of the one before.
std::optional<std::uint64_t> parse_size(std::string_view text);

}  // namespace datadump::capture
