#include <algorithm>
#include <stdexcept>

#include "runtime/format/tdump_file.hpp"
#include "runtime/format/tdump_window.hpp"
#include "runtime/kernel/ring/kernel_file.hpp"
#include "runtime/kernel/ring/marker.hpp"
#include "runtime/kernel/ring/text.hpp"
#include "tests/fuzz/target.hpp"

namespace datadump::fuzz {
namespace {

struct TextSink : ring::Sink {
  void take(const ring::Source& source, const ring::Record& record) override {
    std::string text;
    append_text(text, source, record, ring::Types::all);
  }
  void damaged(const ring::Source& /*source*/, std::uint64_t /*offset*/, std::string_view /*reason*/) override {}
};

const Target kKernelFile("kernel-file", {"kernel-ring"}, [](Bytes input) {
  TextSink sink;
  if (const auto form = ring::form_of(input)) read_records(input, *form, sink);
});

const Target kMarker("kernel-marker", {"kernel-marker"}, [](Bytes input) { ring::is_marked(input); });

// Scatters into just the memory that reach() asks for, so that a sanitizer sees one byte too many.
const Target kTdump("tdump", {"tdump"}, [](Bytes input) {
  static_cast<void>(tdump::FileName::parse(text_of(input)));
  const auto file = tdump::describe_file(input, input.size());
  if (!file) return;
  const tdump::Window& window = file->head.window;
  const std::uint64_t reach = tdump::reach(window, file->bits).value_or(UINT64_MAX);
  if (reach > 1U << 20) return;
  const Bytes payload = input.subspan(file->head_size);
  Buffer raw(reach);
  tdump::scatter(window, file->bits, payload, raw);
  Buffer again(payload.begin(), payload.end());
  tdump::gather(window, file->bits, raw, again);
  if (!std::ranges::equal(again, payload)) throw std::logic_error("a view does not survive the round trip");
});

}  // namespace
}  // namespace datadump::fuzz
