#pragma once

#include <chrono>
#include <filesystem>
#include <string_view>
#include <thread>

#include "runtime/capture/capture.hpp"
#include "runtime/format/file_name.hpp"
#include "runtime/format/mark.hpp"

namespace datadump::executor {

// Whether the model has a directory in `run`, or a mark that stands for one which could not be made.
inline bool is_used(std::string_view dump_path, const std::string& run, std::string_view model_name) {
  const std::filesystem::path model = classic_model_directory(run, model_name, std::nullopt);
  std::error_code absent;
  if (std::filesystem::exists(model, absent)) return true;
  const std::filesystem::path device = run;
  for (const std::filesystem::path& above : {device, device.parent_path(), std::filesystem::path(dump_path)}) {
    for (const auto& entry : std::filesystem::directory_iterator(above, absent)) {
      const std::string name = entry.path().filename();
      if (is_mark(name) && (above / MarkName::parse(name).below / "").native().starts_with((model / "").native()))
        return true;
    }
  }
  return false;
}

// A run's directory is named after the second in which dumping was switched on, so a short run and the next would
// share one. This waits for the next second if the model has been dumped in the present one.
inline void wait_for_unused_directory(std::string_view dump_path, std::string_view model_name,
                                      std::uint32_t device_id) {
  constexpr std::uint64_t kSecondUs = 1'000'000;
  const std::uint64_t now_us = capture::wall_clock_us();
  if (is_used(dump_path, run_directory(dump_path, now_us, device_id), model_name))
    std::this_thread::sleep_for(std::chrono::microseconds(kSecondUs - now_us % kSecondUs));
}

}  // namespace datadump::executor
