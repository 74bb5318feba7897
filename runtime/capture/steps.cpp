#include "runtime/capture/steps.hpp"

#include <algorithm>

#include "runtime/support/text.hpp"

namespace datadump::capture {

Result<std::uint64_t> StepCounter::read(const Memory& memory) const {
  const auto cell = [&](std::optional<std::uint64_t> address) {
    return address ? memory.read_u64(*address) : Result<std::uint64_t>(0);
  };
  const auto step = cell(step_id);
  if (!step) return step.error().in("the step counter");
  const auto iterations = cell(iterations_per_loop);
  if (!iterations) return iterations.error().in("the iterations per loop");
  const auto iteration = cell(loop_cond);
  if (!iteration) return iteration.error().in("the loop counter");
  return *step * (*iterations + 1) + *iteration;
}

Result<StepFilter> StepFilter::parse(std::string_view text) {
  std::vector<Span> spans;
  const auto step_number = [](std::string_view number) { return parse_number<std::uint64_t>(trimmed(number)); };
  for (const std::string_view piece : split(text, '|')) {
    if (piece.empty()) continue;
    const std::size_t dash = piece.find('-');
    const auto first = step_number(piece.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : step_number(piece.substr(dash + 1));
    if (!first || !last) return failure(Status::invalid_param, "'{:.80}' is neither a step nor a span of steps", piece);
    spans.push_back({std::min(*first, *last), std::max(*first, *last)});
  }
  return StepFilter(std::move(spans));
}

bool StepFilter::passes(std::uint64_t step) const {
  return !limits() || std::ranges::any_of(spans_, [&](Span span) { return span.first <= step && step <= span.last; });
}

}  // namespace datadump::capture
