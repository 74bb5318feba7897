// compare, convert and scan, each as a process on files in the page cache.
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <random>

#include "runtime/support/text.hpp"
#include "runtime/tensor/elements.hpp"
#include "schema/dump_data.hpp"
#include "tests/bench/harness.hpp"
#include "tests/bench/process.hpp"

namespace datadump::bench {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kKibi = 1024;
constexpr std::size_t kHalvesInPool = kKibi * kKibi;

// Multiplies the number of files, and the size of the one large tensor.
std::size_t data_scale() {
  const char* text = std::getenv("DATADUMP_BENCH_SCALE");
  return text != nullptr ? parse_number<std::size_t>(text).value_or(1) : 1;
}

// Float16 values of either sign from 1/16 to 4. The same each time, but off by up to `noise` units in the last place.
std::vector<std::uint16_t> half_pool(unsigned noise) {
  std::mt19937 values(1);
  std::mt19937 errors(2);
  std::vector<std::uint16_t> pool(kHalvesInPool);
  for (std::uint16_t& code : pool)
    code = static_cast<std::uint16_t>((values() & 0x8000) + 0x2C00 + values() % 0x1800 + errors() % (noise + 1));
  return pool;
}

// Classic files of one float16 output each, which go when it does.
class DumpsOnDisk {
 public:
  DumpsOnDisk(std::string_view name, unsigned noise) : directory_(scratch() / name), pool_(half_pool(noise)) {}
  DumpsOnDisk(const DumpsOnDisk&) = delete;
  DumpsOnDisk& operator=(const DumpsOnDisk&) = delete;
  ~DumpsOnDisk() {
    std::error_code ignored;
    fs::remove_all(directory_, ignored);
  }

  [[nodiscard]] const fs::path& directory() const { return directory_; }
  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }

  void add_steps(std::size_t steps, std::size_t operators, std::size_t size) {
    const Shape shape{static_cast<std::int64_t>(size / 2 / 256), 256};
    for (std::size_t step = 0; step < steps; ++step) {
      for (std::size_t op = 0; op < operators; ++op) add(step, op, Format::nd, shape, shape);
    }
    ::sync();  // or write-back would take a core while the clock runs
  }

  void add(std::size_t step, std::size_t op, Format format, const Shape& shape, const Shape& original_shape) {
    const std::uint64_t size = *byte_size(DataType::float16, shape);
    const Buffer head = *encode(dump_data::DumpData{.version = dump_data::kVersion,
                                                    .output = {{.data_type = describe(DataType::float16)->dump_code,
                                                                .format = static_cast<std::int32_t>(format),
                                                                .shape = {{shape}},
                                                                .size = size,
                                                                .original_shape = {{original_shape}}}},
                                                    .op_name = fmt::format("encoder/layer_{}/dense", op)});
    const fs::path step_directory = directory_ / fmt::format("0/net/1/{}", step);
    if (op == 0) fs::create_directories(step_directory);
    const std::uint64_t time = 1'700'000'000'000'000 + files_.size();
    std::ofstream file(
        files_.emplace_back(step_directory / fmt::format("MatMul.encoder_layer_{0}_dense.{0}.1.{1}", op, time)));
    const std::uint64_t head_size = head.size();
    file << text_of(std::as_bytes(std::span(&head_size, 1))) << text_of(head);
    const Bytes part =
        std::as_bytes(std::span(pool_)).subspan((step % 500 * 1000 + op % 1000) * 2, std::min(size, kHalvesInPool));
    for (std::uint64_t written = 0; written < size; written += part.size()) file << text_of(part);
    if (!file.flush()) throw std::runtime_error("cannot write " + files_.back());
  }

 private:
  fs::path directory_;
  std::vector<std::uint16_t> pool_;
  std::vector<std::string> files_;
};

// The names are handed to cat, so that it does not pay for listing them.
std::vector<std::vector<std::string>> cat_commands(std::initializer_list<const DumpsOnDisk*> trees) {
  constexpr std::size_t kNamesPerCall = 10'000;
  std::vector<std::vector<std::string>> commands;
  for (const DumpsOnDisk* tree : trees) {
    for (const std::string& file : tree->files()) {
      if (commands.empty() || commands.back().size() > kNamesPerCall) commands.push_back({"cat"});
      commands.back().push_back(file);
    }
  }
  return commands;
}

struct CompareCase {
  std::string_view work;
  std::size_t operators;
  std::size_t size;
  const char* metrics;
  unsigned noise;  // in units in the last place
  int status;
  double target;
};

void add_compare_row(const CompareCase& own) {
  add({.work = fmt::format("Compare 2 x {} x {}", own.operators * data_scale(), own.work),
       .baseline = "cat of the files",
       .target = own.target,
       .pairs = 7,
       .set_up = [=](const auto& measure) {
         DumpsOnDisk actual("actual", own.noise);
         DumpsOnDisk golden("golden", 0);
         for (DumpsOnDisk* tree : {&actual, &golden}) tree->add_steps(data_scale(), own.operators, own.size);
         const auto cats = cat_commands({&actual, &golden});
         const std::vector<std::string> compare{DATADUMP_CLI,       "compare",   actual.directory(),
                                                golden.directory(), "--metrics", own.metrics};
         measure({.subject = [&] { run_process(compare, own.status); },
                  .baseline = [&] { std::ranges::for_each(cats, [](const auto& cat) { run_process(cat); }); }});
       }});
}

void add_convert_row() {
  add({.work = fmt::format("Convert {} MiB of FRACTAL_NZ to ND", 256 * data_scale()),
       .baseline = "cp",
       .target = 2,
       .pairs = 7,
       .set_up = [](const auto& measure) {
         const auto rows = static_cast<std::int64_t>(8192 * data_scale());
         DumpsOnDisk tree("tiles", 0);
         tree.add(0, 0, Format::fractal_nz, {1024, rows / 16, 16, 16}, {rows, 16384});
         ::sync();
         const fs::path result = tree.directory() / "result";
         const auto remove_result = [&] { fs::remove_all(result); };
         Amount memory = peak_memory(128);
         const std::vector<std::string> convert{DATADUMP_CLI, "convert", tree.files()[0], "-o", result};
         measure({.subject = [&] { memory.value = std::max(memory.value, run_process(convert)); },
                  .baseline =
                      [&] {
                        run_process({"cp", "--reflink=never", tree.files()[0], result});
                      },
                  .amount = &memory,
                  .before_subject = remove_result,
                  .before_baseline = remove_result});
       }});
}

void add_index_row(std::size_t size, std::optional<double> target) {
  add({.work = fmt::format("Scan {} indexed files of {} KiB", 100'000 * data_scale(), size / kKibi),
       .baseline = "the same without the index",
       .ratio = Ratio::share,
       .target = target,
       .pairs = 7,
       .set_up = [=](const auto& measure) {
         DumpsOnDisk tree("steps", 0);
         tree.add_steps(100 * data_scale(), 1000, size);
         run_process({DATADUMP_CLI, "index", tree.directory()});
         measure({.subject =
                      [&] {
                        run_process({DATADUMP_CLI, "scan", tree.directory()});
                      },
                  .baseline =
                      [&] {
                        run_process({DATADUMP_CLI, "scan", tree.directory(), "--no-index"});
                      }});
       }});
}

void add_pack_scan_row(std::size_t size) {
  add({.work = fmt::format("Scan {} packed operators of {} KiB", 100'000 * data_scale(), size / kKibi),
       .baseline = "files without an index",
       .ratio = Ratio::share,
       .target = 5,
       .pairs = 7,
       .set_up = [=](const auto& measure) {
         DumpsOnDisk tree("steps", 0);
         const DumpsOnDisk packed("packed", 0);
         tree.add_steps(100 * data_scale(), 1000, size);
         run_process({DATADUMP_CLI, "pack", tree.directory(), "-o", packed.directory()});
         ::sync();
         measure({.subject =
                      [&] {
                        run_process({DATADUMP_CLI, "scan", packed.directory()});
                      },
                  .baseline =
                      [&] {
                        run_process({DATADUMP_CLI, "scan", tree.directory()});
                      }});
       }});
}

}  // namespace

void add_analysis_rows() {
  add_compare_row({"1 MiB, all equal", 500, kKibi * kKibi, "basic", 0, 0, 1.5});
  add_compare_row({"1 MiB, all off by rounding", 500, kKibi * kKibi, "basic", 3, 0, 2.5});
  add_compare_row({"1 MiB, all mismatches", 500, kKibi * kKibi, "basic", 300, 1, 4});
  add_compare_row({"1 MiB, all metrics", 500, kKibi * kKibi, "all", 3, 0, 12});
  add_compare_row({"4 KiB", 5000, 4 * kKibi, "basic", 3, 0, 1});
  add_convert_row();
  add_index_row(4 * kKibi, 5);
  add_index_row(64 * kKibi, 5);
  add_pack_scan_row(4 * kKibi);
}

}  // namespace datadump::bench
