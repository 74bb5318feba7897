// What the commands that run kernels share: the host that prints their debug records.
#pragma once

#include <optional>

#include "runtime/kernel/ring/host.hpp"
#include "runtime/kernel/ring/marker.hpp"
#include "runtime/kernel/ring/print.hpp"
#include "runtime/support/json_writer.hpp"
#include "tools/cli/flags.hpp"

namespace datadump::cli {

class DebugOutput {
 public:
  void declare(Flags& flags) {
    flags.option("--ring-size", "BYTES", ring_size_, "Each core's memory for debug records; by default 32768");
  }

  // Starts a host if `library` was built with the producer. Under --json the kernels' text goes to standard error.
  // Without a `dump_path` nothing is saved.
  Outcome start(const std::filesystem::path& library, bool json, const std::filesystem::path& dump_path = {},
                std::string_view kernel_data = {}) {
    const std::uint64_t size = ring_size_.value_or(ring::kDefaultBlockSize);
    if (size < ring::kMinBlockSize || size > ring::kMaxBlockSize) {
      return failure(Status::invalid_param, "--ring-size must be {} to {}", ring::kMinBlockSize, ring::kMaxBlockSize);
    }
    const auto kinds = ring::Kinds::parse(kernel_data);
    if (!kinds) return kinds.error().in("--kernel-data");
    if (!ring::is_marked(library)) return {};
    host_.emplace(ring::Host::Options{.print = std::bind_front(ring::write_kernel_text, json ? stderr : stdout),
                                      .dump_path = dump_path,
                                      .save = dump_path.empty() ? ring::Kinds() : *kinds,
                                      .block_size = static_cast<std::uint32_t>(size)});
    return {};
  }

  kernel::Cores* cores() { return host_ ? &*host_ : nullptr; }

  // Once the kernels have run. Prints what went wrong, and says whether all was well.
  bool finish() {
    const Outcome finished = host_ ? host_->finish() : Outcome();
    if (!finished) log_to_stderr(Severity::error, finished.reason());
    return static_cast<bool>(finished);
  }

  // Both say where the records were saved, if any were.
  void print_directory() const {
    if (has_saved()) fmt::print("debug records in {}\n", printable(host_->directory().native()));
  }
  void write_directory(JsonWriter& json) const {
    if (has_saved()) json.field("debug_records", host_->directory().native());
  }

 private:
  [[nodiscard]] bool has_saved() const { return host_ && !host_->directory().empty(); }

  std::optional<std::uint64_t> ring_size_;
  std::optional<ring::Host> host_;
};

}  // namespace datadump::cli
