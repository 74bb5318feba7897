// A plugin, written against the generated C header, that misbehaves as its host's `runtime_data` says.
#include <string.h>

#pragma GCC visibility push(default)
#include "schema/plugin_abi.h"
#pragma GCC visibility pop

static RuntimeThreadAicpuStatus prepare_nothing(const RuntimeThreadAicpuKernelRequest* request,
                                                RuntimeThreadAicpuPreparedKernel* prepared) {
  return request != NULL && prepared != NULL ? RUNTIME_THREAD_AICPU_STATUS_OK
                                             : RUNTIME_THREAD_AICPU_STATUS_INVALID_PARAM;
}
static void release(uint64_t cookie) { (void)cookie; }
static void destroyed(void* stream) { (void)stream; }
// The device id is the status to return; and for a load, so is the length.
static RuntimeThreadAicpuStatus start(const RuntimeThreadAicpuStartRequest* request) { return request->device_id; }
static RuntimeThreadAicpuStatus load(const RuntimeThreadAicpuDumpInfoRequest* request) { return request->length; }

RuntimeThreadAicpuStatus RuntimeThreadAicpuGetPluginApi(const RuntimeThreadAicpuRuntimeHooks* hooks,
                                                        const RuntimeThreadAicpuPluginApi** api) {
  static RuntimeThreadAicpuPluginApi table;
  const char* mode = hooks->runtime_data;
  table = (RuntimeThreadAicpuPluginApi){sizeof(table), prepare_nothing, release, destroyed, start, load, NULL, NULL};
  if (strcmp(mode, "revision 2") == 0) table.struct_size = offsetof(RuntimeThreadAicpuPluginApi, set_execute_timeout);
  *api = &table;
  return strcmp(mode, "refusing") == 0 ? RUNTIME_THREAD_AICPU_STATUS_NO_MEMORY : RUNTIME_THREAD_AICPU_STATUS_OK;
}
