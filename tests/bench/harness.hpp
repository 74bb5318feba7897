// Every figure is a ratio to a baseline that runs in turn with it, so both meet the same machine.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "schema/dump_info.hpp"
#include "tools/simulator/device/runtime.hpp"

namespace datadump::bench {

// Something other than time, which should stay under its target. The subject keeps the value up to date.
struct Amount {
  const char* what = "";
  double target = 0;
  double value = 0;
};

inline Amount peak_memory(double target_mib) { return {"its peak memory, in MiB", target_mib}; }

struct Comparison {
  std::function<void()> subject;
  std::function<void()> baseline = nullptr;
  std::optional<double> recorded_seconds = {};  // in place of a baseline that cannot run here
  const Amount* amount = nullptr;               // gets a line of its own
  // These are not timed.
  std::function<void()> tidy_up = [] {};  // after each pair
  std::function<void()> before_subject = [] {};
  std::function<void()> before_baseline = [] {};
};

enum class Ratio {
  times,  // the subject's time over the baseline's: lower is better
  share,  // the baseline's time over the subject's: higher is better
};

struct Row {
  std::string work;
  std::string baseline;
  Ratio ratio = Ratio::times;
  std::optional<double> target;
  int pairs = 0;
  // Makes the data, and passes the two functions to `measure` while the data is alive.
  std::function<void(const std::function<void(const Comparison&)>& measure)> set_up;
};

// The figure of a row is the ratio of the two median times.
void add(const Row& row);

void add_analysis_rows();
void add_diagnosis_rows();
void add_dump_info_rows();
void add_kernel_rows();
void add_long_read_rows();
void add_long_run_rows();
void add_statistics_rows();
void add_subscriber_rows();
void add_trace_rows();
void add_write_rows();

// The software device with the built plugin behind it.
softdev::Runtime& runtime();
// Another device, with a copy of the plugin that has read this setting. It lasts until the process ends.
softdev::Runtime& runtime_with(const char* variable, const char* value);
// These throw if the plugin refuses.
void load(Bytes dump_info, softdev::Runtime& through = runtime());
void unload(std::uint32_t model_id, softdev::Runtime& through = runtime());
void dump_through_plugin(softdev::TaskId task, softdev::Runtime& through = runtime());

// An empty directory under TMPDIR, removed at exit.
const std::filesystem::path& scratch();
void empty_scratch();

// A load whose one operator, task 0 of stream 0, has `data` as its output and dumps into scratch().
Buffer one_op_load(std::uint32_t model_id, info::DumpData what, DataType type, Bytes data);

// Anonymous memory, with every page touched.
class Pages {
 public:
  enum class Size { small, huge };  // huge as NumPy asks for them, with madvise

  Pages(std::size_t bytes, Size size);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> mapping_;
  std::span<std::byte> bytes_;
};

}  // namespace datadump::bench
