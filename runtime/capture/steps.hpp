// Which step a model is at, and which steps to dump.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/capture/memory.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::capture {

// The addresses of up to three u64, which are read at each dump. An absent one counts as 0.
struct StepCounter {
  std::uint64_t step_id = 0;
  std::optional<std::uint64_t> iterations_per_loop{};
  std::optional<std::uint64_t> loop_cond{};

  // step_id x (iterations_per_loop + 1) + loop_cond, modulo 2^64.
  [[nodiscard]] Result<std::uint64_t> read(const Memory& memory) const;
};

class StepFilter {
 public:
  struct Span {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
  };

  StepFilter() = default;  // lets every step pass, as does an empty list
  explicit StepFilter(std::vector<Span> spans) : spans_(std::move(spans)) {}

  // Such as "0|5-10". Skips empty pieces and blanks around numbers, and swaps reversed bounds.
  // Fails with invalid_param.
  static Result<StepFilter> parse(std::string_view text);

  [[nodiscard]] bool limits() const { return !spans_.empty(); }
  [[nodiscard]] bool passes(std::uint64_t step) const;
  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }

 private:
  std::vector<Span> spans_;
};

}  // namespace datadump::capture
