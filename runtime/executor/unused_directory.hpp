#pragma once

#include <chrono>
#include <filesystem>
#include <string_view>
#include <thread>

#include "runtime/capture/capture.hpp"
#include "runtime/format/file_name.hpp"

namespace datadump::executor {

// A run's directory is named after the second in which dumping was switched on, so a short run and the next would
// share one. This waits for the next second if the model has been dumped in the present one.
inline void wait_for_unused_directory(std::string_view dump_path, std::string_view model_name,
                                      std::uint32_t device_id) {
  constexpr std::uint64_t kSecondUs = 1'000'000;
  const std::uint64_t now_us = capture::wall_clock_us();
  const std::string used =
      classic_model_directory(run_directory(dump_path, now_us, device_id), model_name, std::nullopt);
  if (std::error_code absent; std::filesystem::exists(used, absent))
    std::this_thread::sleep_for(std::chrono::microseconds(kSecondUs - now_us % kSecondUs));
}

}  // namespace datadump::executor
