// Printing and exporting 16 MiB of debug records. Upstream's reader is not run here: its times are recorded ones.
#include <fcntl.h>

#include <cstdio>
#include <stdexcept>

#include "runtime/kernel/ring/export.hpp"
#include "runtime/kernel/ring/print.hpp"
#include "runtime/kernel/ring/producer/debug.hpp"
#include "runtime/support/output_file.hpp"
#include "runtime/tensor/npy.hpp"
#include "tests/bench/harness.hpp"

namespace datadump::bench {
namespace {

// Of show_kernel_debug_data, once each, on this kind of machine.
constexpr double kUpstreamPrintSeconds = 5.3;
constexpr double kUpstreamExportSeconds = 8.9;
constexpr std::uint32_t kExportedTensors = 4026;

// A saved file of `count` records, each from `make(index)`.
template <class Make>
std::filesystem::path save_records(std::uint32_t count, const Make& make) {
  Buffer bytes = *encode(ring::BlockHead{.kind = ring::CoreKind::aiv});
  for (std::uint32_t index = 0; index < count; ++index) {
    const auto record = make(index);
    const std::size_t at = bytes.size();
    bytes.resize(at + ring::size_of(record));
    ring::write_record(bytes, at, record);
  }
  std::filesystem::path path = scratch() / ring::saved_file_name(ring::CoreKind::aiv, 0);
  if (const Outcome written = write_whole_file(path, bytes); !written) throw std::runtime_error(written.reason());
  return path;
}

void measure_print(const std::function<void(const Comparison&)>& measure) {
  const auto path = save_records(131'072, [](std::uint32_t index) {
    return ring::print_record(ring::RecordType::print, ring::wire::CorePrint{},
                              {"[AIV Block %u/%u] ", "step %d: sum=%f in %s\n"}, index % 8, 8, index,
                              static_cast<float>(index) * 0.37F, "attention");
  });
  const auto print = [&] {
    std::FILE* const out = std::fopen((scratch() / "text").c_str(), "we");
    if (out == nullptr) throw std::runtime_error("cannot write the text");
    const auto tally = ring::print_kernel_files(path, ring::Types::as_cann, out, log_to_stderr);
    if (std::fclose(out) != 0 || !tally || tally->errors > 0) throw std::runtime_error("printing failed");
  };
  measure({.subject = print, .recorded_seconds = kUpstreamPrintSeconds, .tidy_up = [] {
             std::filesystem::remove(scratch() / "text");
           }});
  empty_scratch();
}

// As many files of the same size, with nothing but open, write and close.
void write_bare_files(const std::filesystem::path& directory, std::size_t size) {
  const Buffer bytes(size);
  std::filesystem::create_directory(directory);
  for (std::uint32_t index = 0; index < kExportedTensors; ++index) {
    const auto path = fmt::format("{}/asc_kernel_data_aiv_0_index_0_loop_{}.npy", directory.native(), index);
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (std::cmp_not_equal(::write(file.get(), bytes.data(), size), size)) throw std::runtime_error("writing failed");
  }
}

// Files are removed only at the end: ext4 is slow to reuse the inodes of files that were just deleted.
void measure_export(std::optional<double> recorded_seconds, const std::function<void(const Comparison&)>& measure) {
  const std::vector<std::uint16_t> halves(2048, 0x3C00);
  const debug::Values values(DataType::float16, halves.data(), halves.size() * sizeof(halves[0]));
  const auto path = save_records(kExportedTensors, [&](std::uint32_t index) {
    return debug::detail::tensor_record(0, index % 16, values, ring::Position::ub);
  });
  const std::size_t file_size = npy_header(DataType::float16, Shape{2048}).size() + values.data.size();
  int round = 0;
  const auto next_directory = [&] { return scratch() / std::to_string(++round); };
  const auto export_all = [&] {
    const auto exported = ring::export_kernel_files(path, next_directory(), log_to_stderr);
    if (!exported || exported->tensors.size() != kExportedTensors) throw std::runtime_error("exporting failed");
  };
  measure({.subject = export_all,
           .baseline = [&] { write_bare_files(next_directory(), file_size); },
           .recorded_seconds = recorded_seconds});
  for (; round > 0; --round) std::filesystem::remove_all(scratch() / std::to_string(round));
  empty_scratch();
}

}  // namespace

void add_kernel_rows() {
  add({.work = "Print 16 MiB of printf records",
       .baseline = "upstream's, as recorded",
       .ratio = Ratio::share,
       .target = 50,
       .pairs = 11,
       .set_up = measure_print});
  add({.work = "Export 16 MiB of tensors",
       .baseline = "upstream's, as recorded",
       .ratio = Ratio::share,
       .target = 50,
       .pairs = 5,
       .set_up = std::bind_front(measure_export, kUpstreamExportSeconds)});
  add({.work = "Export 16 MiB of tensors, against its files alone",
       .baseline = "open, write, close",
       .ratio = Ratio::times,
       .target = std::nullopt,
       .pairs = 3,
       .set_up = std::bind_front(measure_export, std::nullopt)});
}

}  // namespace datadump::bench
