#include "tests/helpers/test_host.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "runtime/support/shared_library.hpp"

namespace datadump::test {

std::string plugin_path() {
  const char* other = std::getenv("DATADUMP_TEST_PLUGIN");
  return other != nullptr ? other : built(std::string("plugin/") + abi::kLibrary);
}

GetPluginApi& plugin_entry() {
  const auto library = SharedLibrary::open(plugin_path(), SharedLibrary::Symbols::global);
  return *reinterpret_cast<GetPluginApi*>(*library->find(abi::get_plugin_api.name));
}

TestHost::TestHost(unsigned revision, std::uint32_t cq_id) : channel(kDevice, cq_id) {
  hooks.struct_size = static_cast<std::uint32_t>(abi::RuntimeHooks::size_in_revision(revision));
  hooks.runtime_data = this;
  hooks.reserve_group_id = [](void* data, std::uint32_t* group) {
    self(data).record("reserve_group");
    *group = kGroup;
    return self(data).group_status.load();
  };
  hooks.release_group_id = [](void* data, std::uint32_t group) {
    self(data).record(fmt::format("release_group {}", group));
  };
  hooks.create_completion_event = [](void* data, void* stream, void** event, std::uint32_t* id) {
    self(data).record(fmt::format("create_event {}", address_of(stream)));
    *id = ++self(data).events_;
    *event = pointer_to<void>(100 + *id);
    return self(data).event_status.load();
  };
  hooks.destroy_completion_event = [](void* data, void* event) {
    self(data).record(fmt::format("destroy_event {}", address_of(event)));
  };
  if (revision < 3) {
    hooks.set_stream_error.before_r3 = [](void* data, std::uint32_t device, std::uint32_t ts, std::uint32_t stream,
                                          std::uint32_t result) {
      self(data).record(fmt::format("error on {}.{} stream {}: {}", device, ts, stream, result));
    };
  } else {
    hooks.set_stream_error.since_r3 = [](void* data, std::uint32_t device, std::uint32_t ts, std::uint32_t stream,
                                         void* handle, abi::ErrorType type, std::uint32_t detail) {
      self(data).record(fmt::format("{} on {}.{} stream {} handle {}: {}", name(type), device, ts, stream,
                                    address_of(handle), detail));
    };
  }
  hooks.monitor_thread_enter = [](void* data) { self(data).record("thread_enter", 1); };
  hooks.monitor_thread_exit = [](void* data) { self(data).record("thread_exit", -1); };
  hooks.is_process_exiting = [](void* data) { return self(data).exiting.load(); };
  hooks.clock_get_time_us = [](void* data) { return self(data).clock_us.load(); };
}

TestHost::~TestHost() {
  exiting = true;
  channel.close();
  wait_for_worker_to_end();
}

Status TestHost::connect(const std::function<GetPluginApi>& entry) {
  Buffer exactly(hooks.struct_size);  // on the heap and short-lived, so that ASan sees a read past it or after it
  std::memcpy(exactly.data(), &hooks, std::min(exactly.size(), sizeof(hooks)));
  return entry(reinterpret_cast<const abi::RuntimeHooks*>(exactly.data()), &api);
}

Status TestHost::start(std::uint32_t device, std::uint32_t ts) const {
  const abi::StartRequest request{.device_id = device, .ts_id = ts};
  return api->start_worker(&request);
}

Status TestHost::load(const info::DumpInfo& message) const { return load(*encode(message)); }

Status TestHost::load(Bytes blob) const {
  const abi::DumpInfoRequest request{
      .device_id = kDevice, .ts_id = kTs, .dump_info = blob.data(), .length = static_cast<std::uint32_t>(blob.size())};
  return api->load_dump_info(&request);
}

Status TestHost::dump(std::uint16_t task, std::uint16_t stream) {
  return static_cast<Status>(
      channel.exchange({.stream_id = stream, .task_id = task, .type = queue::ReportType::datadump}).value().result);
}

Calls TestHost::take_calls() {
  const std::lock_guard lock(mutex_);
  return std::exchange(calls_, {});
}

void TestHost::wait_for_worker_to_end() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return threads_ == 0; });
}

void TestHost::record(std::string call, int more_threads) {
  const std::lock_guard lock(mutex_);
  calls_.push_back(std::move(call));
  threads_ += more_threads;
  changed_.notify_all();
}

CapturedStderr::CapturedStderr() : original_(::dup(STDERR_FILENO)), file_(::memfd_create("stderr", 0)) {
  ::dup2(file_, STDERR_FILENO);
}

CapturedStderr::~CapturedStderr() {
  ::dup2(original_, STDERR_FILENO);
  std::fputs(text().c_str(), stderr);
  ::close(original_);
  ::close(file_);
}

std::string CapturedStderr::text() const { return read_text(fmt::format("/proc/self/fd/{}", file_)); }

}  // namespace datadump::test
