// A host and its driver as CANN's are built: C++14, for an old compiler, with the old std::string.
// usage: old-host PLUGIN DUMP_INFO LIBRARY KERNEL...
// It dumps task 1 of stream 2, whose tensors may lie at kTensorAddress, runs each kernel, and prints each result.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iterator>
#include <mutex>
#include <numeric>
#include <string>

#include "schema/driver.h"
#include "schema/plugin_abi.h"

namespace {

constexpr std::uintptr_t kTensorAddress = 0x50000000;
constexpr std::size_t kTensorElements = 4096;

struct Report {
  std::uint16_t flags, stream, task;
  std::array<std::uint16_t, 3> unused;
  std::uint8_t is_block, type;
  std::uint16_t event;
  std::uint64_t function, data;
};
constexpr std::uint8_t kAicpuReport = 0;
constexpr std::uint8_t kDumpReport = 1;
constexpr std::size_t kResultInFinish = 5;

std::mutex mutex;
std::condition_variable changed;
enum class State { idle, posted, taken, finished };
State state = State::idle;
Report report;
std::array<std::uint32_t, 16> finish;

void move_to(State next) {
  const std::lock_guard<std::mutex> lock(mutex);
  state = next;
  changed.notify_all();
}

void wait_for(State wanted) {
  std::unique_lock<std::mutex> lock(mutex);
  changed.wait(lock, [&] { return state == wanted; });
}

std::uint32_t result_of(const Report& posted) {
  report = posted;
  move_to(State::posted);
  wait_for(State::finished);
  return finish[kResultInFinish];
}

RuntimeThreadAicpuRuntimeHooks make_hooks() {
  RuntimeThreadAicpuRuntimeHooks hooks{};
  hooks.struct_size = sizeof(hooks);
  hooks.reserve_group_id = [](void*, std::uint32_t* group) -> RuntimeThreadAicpuStatus { return *group = 0; };
  hooks.release_group_id = [](void*, std::uint32_t) {};
  hooks.create_completion_event = [](void*, void* stream, void** event, std::uint32_t* id) -> RuntimeThreadAicpuStatus {
    *event = stream;
    return *id = 0;
  };
  hooks.destroy_completion_event = [](void*, void*) {};
  hooks.set_stream_error.since_r3 = [](void*, std::uint32_t, std::uint32_t, std::uint32_t, void*,
                                       RuntimeThreadAicpuErrorType, std::uint32_t) {};
  hooks.monitor_thread_enter = hooks.monitor_thread_exit = [](void*) {};
  hooks.is_process_exiting = [](void*) { return false; };
  hooks.clock_get_time_us = [](void*) -> std::uint64_t { return 1; };
  return hooks;
}

std::uint32_t dump(const RuntimeThreadAicpuPluginApi& api, const char* path) {
  auto* tensor = static_cast<float*>(::mmap(reinterpret_cast<void*>(kTensorAddress), kTensorElements * sizeof(float),
                                            PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
  std::iota(tensor, tensor + kTensorElements, 0.0F);
  std::ifstream file(path);
  const std::string info(std::istreambuf_iterator<char>(file), {});
  const RuntimeThreadAicpuDumpInfoRequest request{sizeof(request), 0, 0, info.data(),
                                                  static_cast<std::uint32_t>(info.size())};
  const std::uint32_t loaded = api.load_dump_info(&request);
  return loaded != 0 ? loaded : result_of({0, 2, 1, {}, 0, kDumpReport, 0, 0, 0});
}

std::uint32_t run(const RuntimeThreadAicpuPluginApi& api, const char* library, const char* kernel) {
  RuntimeThreadAicpuKernelRequest request{};
  request.struct_size = sizeof(request);
  request.kernel_type = RUNTIME_THREAD_AICPU_KERNEL_TYPE_AICPU;
  request.block_dim = 1;
  request.stream_handle = &report;
  request.so_name = library;
  request.function_name = kernel;
  RuntimeThreadAicpuPreparedKernel prepared{};
  prepared.struct_size = sizeof(prepared);
  const std::uint32_t status = api.prepare_kernel(&request, &prepared);
  return status != 0 ? status : result_of({0, 0, 1, {}, 0, kAicpuReport, 0, prepared.func_ptr, prepared.fn_data});
}

}  // namespace

extern "C" {

HalError halSqCqAllocate(std::uint32_t /*device*/, HalAllocateInput* /*input*/, HalAllocateOutput* /*output*/) {
  return 0;
}
HalError halSqCqFree(std::uint32_t /*device*/, HalFreeInput* /*input*/) { return 0; }
HalError halReportRelease(std::uint32_t /*device*/, HalReleaseInput* /*input*/) { return 0; }

HalError halCqReportIrqWait(std::uint32_t /*device*/, HalWaitInput* /*input*/, HalWaitOutput* output) {
  wait_for(State::posted);
  move_to(State::taken);
  output->cq_bitmap[0] = 1;
  return 0;
}

HalError halCqReportGet(std::uint32_t /*device*/, HalReportsInput* /*input*/, HalReportsOutput* output) {
  output->count = 1;
  output->reports = &report;
  return 0;
}

HalError halSqMemGet(std::uint32_t /*device*/, HalSlotInput* /*input*/, HalSlotOutput* output) {
  output->command_count = 1;
  output->command = finish.data();
  return 0;
}

HalError halSqMsgSend(std::uint32_t /*device*/, HalSendInput* /*input*/) {
  move_to(State::finished);
  return 0;
}

}  // extern "C"

int main(int argc, char** argv) {
  void* plugin = argc > 3 ? ::dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : nullptr;
  if (plugin == nullptr) return std::printf("%s\n", argc > 3 ? ::dlerror() : "too few arguments");
  using Entry = RuntimeThreadAicpuStatus(const RuntimeThreadAicpuRuntimeHooks*, const RuntimeThreadAicpuPluginApi**);
  const RuntimeThreadAicpuRuntimeHooks hooks = make_hooks();
  const RuntimeThreadAicpuPluginApi* api = nullptr;
  if (reinterpret_cast<Entry*>(::dlsym(plugin, "RuntimeThreadAicpuGetPluginApi"))(&hooks, &api) != 0) return 1;

  std::printf("dump %u\n", dump(*api, argv[2]));
  for (int i = 4; i < argc; ++i) std::printf("%s %u\n", argv[i], run(*api, argv[3], argv[i]));
  std::fflush(stdout);
  ::_exit(0);  // the worker still waits on `changed`
}
