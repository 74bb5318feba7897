// A C host with the plugin linked in and no driver of its own. Exits with the status of starting the worker.
#include "schema/plugin_abi.h"

static RuntimeThreadAicpuStatus reserve(void* data, uint32_t* group) {
  *group = data != NULL;
  return RUNTIME_THREAD_AICPU_STATUS_OK;
}
static void release(void* data, uint32_t group) { (void)data, (void)group; }
static void never_called(void) { assert(false); }

int main(void) {
  RuntimeThreadAicpuRuntimeHooks hooks = {
      .struct_size = sizeof(hooks), .reserve_group_id = reserve, .release_group_id = release};
#define UNUSED(hook) hooks.hook = (__typeof__(hooks.hook))never_called
  UNUSED(create_completion_event);
  UNUSED(destroy_completion_event);
  UNUSED(set_stream_error.since_r3);
  UNUSED(monitor_thread_enter);
  UNUSED(monitor_thread_exit);
  UNUSED(is_process_exiting);
  UNUSED(clock_get_time_us);

  const RuntimeThreadAicpuPluginApi* api = NULL;
  const RuntimeThreadAicpuStartRequest request = {.struct_size = sizeof(request)};
  const RuntimeThreadAicpuStatus status = RuntimeThreadAicpuGetPluginApi(&hooks, &api);
  return (int)(status != RUNTIME_THREAD_AICPU_STATUS_OK ? status : api->start_worker(&request));
}
