// A host that talks to the built plugin through the bare ABI, and records each hook that it calls.
// A plugin keeps its first host, so tests with one are tagged [.fresh] and get a process each.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>
#include <vector>

#include "schema/plugin_abi.hpp"
#include "tests/helpers/models.hpp"
#include "tools/simulator/device/channel.hpp"

namespace datadump::test {

using Calls = std::vector<std::string>;
using GetPluginApi = decltype(abi::get_plugin_api)::Type;

std::string plugin_path();
GetPluginApi& plugin_entry();

class TestHost {
 public:
  static constexpr std::uint32_t kDevice = 3;
  static constexpr std::uint32_t kTs = 1;
  static constexpr std::uint32_t kGroup = 12;

  explicit TestHost(unsigned revision = 3, std::uint32_t cq_id = 70);
  ~TestHost();  // lets the worker end

  // Passes exactly as many bytes of `hooks` as their size says.
  Status connect(const std::function<GetPluginApi>& entry = plugin_entry());

  Status start(std::uint32_t device = kDevice, std::uint32_t ts = kTs) const;
  Status load(const info::DumpInfo& message) const;
  Status load(Bytes blob) const;
  // The result in the finish for a dump of this task.
  Status dump(std::uint16_t task = 1, std::uint16_t stream = 2);

  // The hooks called since the last time, such as "reserve_group".
  Calls take_calls();
  void wait_for_worker_to_end();

  ScratchDirectory directory;
  softdev::Channel channel;
  abi::RuntimeHooks hooks;
  const abi::PluginApi* api = nullptr;
  std::atomic<Status> group_status = Status::ok;
  std::atomic<Status> event_status = Status::ok;
  std::atomic<std::uint64_t> clock_us = 1000;
  std::atomic<bool> exiting = false;

 private:
  static TestHost& self(void* data) { return *static_cast<TestHost*>(data); }
  void record(std::string call, int more_threads = 0);

  std::mutex mutex_;
  std::condition_variable changed_;
  Calls calls_;
  int threads_ = 0;
  std::uint32_t events_ = 0;
};

// What the process writes to standard error while this exists.
class CapturedStderr {
 public:
  CapturedStderr();
  CapturedStderr(const CapturedStderr&) = delete;
  CapturedStderr& operator=(const CapturedStderr&) = delete;
  ~CapturedStderr();

  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool has(std::string_view part) const { return text().find(part) != std::string::npos; }

 private:
  int original_;
  int file_;
};

}  // namespace datadump::test
