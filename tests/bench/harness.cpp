#include "tests/bench/harness.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <list>
#include <map>
#include <stdexcept>
#include <vector>

#include <benchmark/benchmark.h>
#include <hwy/targets.h>

namespace datadump::bench {
namespace {

std::map<std::string, Row>& rows() {
  static std::map<std::string, Row> by_work;
  return by_work;
}

double seconds(const std::function<void()>& before, const std::function<void()>& work) {
  before();
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void measure(benchmark::State& state, Ratio ratio, const Comparison& comparison) {
  std::vector<double> subject;
  std::vector<double> baseline;
  while (state.KeepRunning()) {
    const bool subject_first = subject.size() % 2 == 0;  // neither always finds the caches as the other left them
    if (subject_first) subject.push_back(seconds(comparison.before_subject, comparison.subject));
    baseline.push_back(comparison.recorded_seconds ? *comparison.recorded_seconds
                                                   : seconds(comparison.before_baseline, comparison.baseline));
    if (!subject_first) subject.push_back(seconds(comparison.before_subject, comparison.subject));
    state.SetIterationTime(subject.back());
    comparison.tidy_up();
  }
  const double times = median(subject) / median(baseline);
  state.counters["subject_us"] = median(subject) * 1e6;
  state.counters["baseline_us"] = median(baseline) * 1e6;
  state.counters["ratio"] = ratio == Ratio::times ? times : 1 / times;
  if (comparison.amount == nullptr) return;
  state.SetLabel(comparison.amount->what);
  state.counters["amount"] = comparison.amount->value;
  state.counters["amount_target"] = comparison.amount->target;
}

const char* measured_plugin() {
  const char* other = std::getenv("DATADUMP_BENCH_PLUGIN");
  return other != nullptr ? other : DATADUMP_PLUGIN;
}

// A Markdown table.
class TableReporter final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override {
    const auto targets = hwy::SupportedTargets();
    std::cout << fmt::format("{} cores, {}, files in {}\n\n", context.cpu_info.num_cpus,
                             hwy::TargetName(targets & -targets), scratch().parent_path().native());
    print("Work", "Baseline", "Ours, us", "Base, us", "Ratio", "Target");
    print("---", "---", "---:", "---:", "---:", "---");
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration) continue;
      const Row& row = rows().at(run.run_name.function_name);
      const double ratio = run.counters.at("ratio");
      const bool is_share = row.ratio == Ratio::share;
      std::string target;
      if (row.target) {
        const bool met = is_share ? ratio >= *row.target : ratio <= *row.target;
        target = fmt::format("{} {}{}", is_share ? ">=" : "<=", *row.target, met ? "" : " MISSED");
      }
      print(row.work, row.baseline, fmt::format("{:.1f}", run.counters.at("subject_us").value),
            fmt::format("{:.1f}", run.counters.at("baseline_us").value),
            fmt::format("{:.2f}{}", ratio, is_share ? " of" : " x"), target);
      if (!run.counters.contains("amount")) continue;
      const double amount = run.counters.at("amount");
      const double most = run.counters.at("amount_target");
      print("  " + run.report_label, "", "", "", fmt::format("{:.0f}", amount),
            fmt::format("< {}{}", most, amount < most ? "" : " MISSED"));
    }
  }

 private:
  template <class... Cells>
  static void print(const Cells&... cells) {
    std::cout << fmt::format("| {:52} | {:26} | {:>8} | {:>8} | {:>7} | {:14} |", cells...) << std::endl;
  }
};

}  // namespace

void add(const Row& row) {
  rows()[row.work] = row;
  const auto run = [row](benchmark::State& state) {
    row.set_up([&](const Comparison& comparison) { measure(state, row.ratio, comparison); });
  };
  benchmark::RegisterBenchmark(row.work.c_str(), run)->Iterations(row.pairs)->UseManualTime();
}

softdev::Runtime& runtime() {
  static softdev::Runtime instance({.plugin = {.library = measured_plugin()}});
  return instance;
}

// A plugin reads its settings once, and a file is loaded only once.
softdev::Runtime& runtime_with(const char* variable, const char* value) {
  static std::list<softdev::Runtime> others;
  const auto device = static_cast<std::uint32_t>(others.size() + 1);
  const std::filesystem::path copy = scratch() / fmt::format("plugin-{}.so", device);
  std::filesystem::copy_file(measured_plugin(), copy);
  ::setenv(variable, value, /*replace=*/1);
  softdev::Runtime& made =
      others.emplace_back(softdev::Runtime::Options{.plugin = {.library = copy}, .device_id = device});
  unload(0, made);  // which opens it
  ::unsetenv(variable);
  std::filesystem::remove(copy);
  return made;
}

void load(Bytes dump_info, softdev::Runtime& through) {
  if (through.load_dump_info(dump_info) != RuntimeError::none) throw std::runtime_error("a load failed");
}

void unload(std::uint32_t model_id, softdev::Runtime& through) {
  load(*encode(info::DumpInfo{.model = {.action = info::Action::unload, .model_id = model_id}}), through);
}

void dump_through_plugin(softdev::TaskId task, softdev::Runtime& through) {
  const kernel::Launch launch{.block_count = 1};
  if (!through.launch(task, nullptr, launch, /*dump=*/true) || !through.synchronize(task.stream).ok()) {
    throw std::runtime_error("a dump failed");
  }
}

const std::filesystem::path& scratch() {
  static const auto path = std::filesystem::temp_directory_path() / fmt::format("datadump-bench-{}", ::getpid());
  return path;
}

void empty_scratch() {
  for (const auto& entry : std::filesystem::directory_iterator(scratch())) std::filesystem::remove_all(entry);
}

Buffer one_op_load(std::uint32_t model_id, info::DumpData what, DataType type, Bytes data) {
  const auto count = static_cast<std::int64_t>(data.size() * 8 / *describe(type)->bits);
  const info::Output output{.data_type = type,
                            .address_type = info::AddressType::raw,
                            .region = {.address = address_of(data.data()), .size = data.size()},
                            .shape = {{1, 1, 1, count}},
                            .original_shape = {{1, 1, 1, count}}};
  return *encode(info::DumpInfo{
      .model_name = "bench",
      .ops = {{{.name = "encoder/layer_0/attention/output", .type = "MatMul", .outputs = {{output}}}}},
      .model =
          {.action = info::Action::load, .model_id = model_id, .dump_mode = info::DumpMode::all, .dump_data = what},
      .dump_path = scratch()});
}

Pages::Pages(std::size_t bytes, Size size) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  void* start = ::mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {static_cast<std::byte*>(start), bytes + kHugePage};
  ::madvise(start, mapping_.size(), size == Size::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  bytes_ = mapping_.subspan(kHugePage - address_of(start) % kHugePage, bytes);
  std::ranges::fill(bytes_, std::byte{1});
}

Pages::~Pages() { ::munmap(mapping_.data(), mapping_.size()); }

}  // namespace datadump::bench

int main(int argc, char** argv) {
  using namespace datadump::bench;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  int status = 0;
  try {
    std::filesystem::create_directory(scratch());
    add_statistics_rows();
    add_dump_info_rows();
    add_write_rows();
    add_long_read_rows();
    add_long_run_rows();
    add_analysis_rows();
    add_diagnosis_rows();
    add_subscriber_rows();
    add_kernel_rows();
    add_trace_rows();
    TableReporter reporter;
    benchmark::RunSpecifiedBenchmarks(&reporter);
  } catch (const std::exception& error) {
    datadump::log_to_stderr(datadump::Severity::error, error.what());
    status = 2;
  }
  std::error_code ignored;
  std::filesystem::remove_all(scratch(), ignored);
  return status;
}
