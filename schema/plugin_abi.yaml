doc: >-
  The contract between the CANN runtime and libruntime_thread_aicpu.so. It has no version number: each side states the
  size of its structs. Revision 1 runs AICPU kernels, 2 adds dumps, 3 adds timeouts.
namespace: datadump::abi
c_prefix: RuntimeThreadAicpu
imports: [status.yaml]

constants:
  library: {text: libruntime_thread_aicpu.so}
  kernel_directory_variable: {text: RUNTIME_THREAD_AICPU_SO_PATH, doc: Names the one directory of kernel libraries.}
  block_function: {text: RunCpuKernelWithBlock, doc: A kernel of this name also receives a BlockInfo.}
  no_offset: {type: u32 = 0xFFFFFFFF, doc: The library's name is not in the arguments.}
  default_timeout_us: u64 = 1091000000
  no_timeout: u64 = max(u64)
  first_sqe_id: {type: u32 = 0x80000000, doc: Of those that kernels ask for.}

enums:
  KernelType: {type: u32, open: true, values: {aicpu: 2}}
  ErrorType: {type: u32, values: [execution_failed, execution_timeout]}
  LoadFlag:
    doc: The flag of a host's call to load dump info.
    type: u32
    open: true
    values:
      standard: 0
      custom_aicpu: {value: 8, doc: Known to the runtime but not supported by this plugin.}
  RunMode:
    doc: Where AICPU kernels run.
    type: u32
    open: true
    values: {thread: 2}
  ContextStatus:
    doc: The result of a call for the thread context.
    type: u32
    values: [ok, failed]
  ContextType:
    doc: Each thread has one table of strings of each type.
    type: i32
    values: [standard, profiling, debug]
  DvppChannelType:
    doc: A stream can have one image-processing channel of each type.
    type: u32
    values: [vpc, vdec]

abi:
  StartRequest:
    size: 12
    fields:
      struct_size: u32 = size(self)
      device_id: u32
      ts_id: u32

  DumpInfoRequest:
    size: 32
    fields:
      struct_size: u32 = size(self)
      device_id: u32
      ts_id: u32
      dump_info: {type: ptr const void nonnull, doc: Valid only during the call.}
      length: u32 nonzero

  KernelRequest:
    size: 88
    fields:
      struct_size: u32 = size(self)
      kernel_type: KernelType
      block_dim: u32 nonzero
      device_id: u32
      ts_id: u32
      stream_id: u32
      stream_handle: ptr void nonnull
      so_name: ptr const char
      function_name: ptr const char
      op_type: ptr const char
      args: ptr const void
      args_size: u64
      cpu_param_head_offset: {type: u64, doc: Where in the arguments the kernel's parameter starts.}
      so_name_offset: {type: u32, doc: "With both offsets 0, the names are those above; else they are in the arguments."}
      kernel_name_offset: u32

  PreparedKernel:
    doc: What the runtime needs to build the task's SQE. The runtime sets the size; the plugin fills in the rest.
    size: 48
    fields:
      struct_size: u32 = size(self)
      callback_cq_id: u32
      callback_group_id: u32
      event_id: u32
      event_handle: ptr void nonnull
      task_cookie: u64 nonzero
      func_ptr: u64 nonzero
      fn_data: u64 nonzero

  RuntimeHooks:
    doc: What the plugin calls in the runtime. The plugin copies them.
    size: 88
    fields:
      struct_size: u32 = size(self)
      runtime_data: {type: ptr void, doc: The first argument of each hook.}
      reserve_group_id:
        args: {data: ptr void, group_id: ptr u32}
        returns: Status
      release_group_id:
        doc: Called only if the worker then fails to start.
        args: {data: ptr void, group_id: u32}
      create_completion_event:
        args: {data: ptr void, stream_handle: ptr void, event_handle: ptr ptr void, event_id: ptr u32}
        returns: Status
      destroy_completion_event:
        args: {data: ptr void, event_handle: ptr void}
      set_stream_error:
        doc: Revision 3 changed the signature of this slot.
        one_of:
          before_r3:
            args: {data: ptr void, device_id: u32, ts_id: u32, stream_id: u32, result: u32}
          since_r3:
            args: {data: ptr void, device_id: u32, ts_id: u32, stream_id: u32, stream_handle: ptr void,
                   type: ErrorType, detail: u32}
      monitor_thread_enter:
        doc: Called before the worker is created.
        args: {data: ptr void}
      monitor_thread_exit:
        doc: The worker's last act.
        args: {data: ptr void}
      is_process_exiting:
        args: {data: ptr void}
        returns: bool
      clock_get_time_us:
        args: {data: ptr void}
        returns: u64
        since: 3

  PluginApi:
    doc: What the runtime calls in the plugin. The table lives as long as the process.
    size: 64
    fields:
      struct_size: u32 = size(self)
      prepare_kernel:
        args: {request: ptr const KernelRequest, prepared: ptr PreparedKernel}
        returns: Status
      release_prepared_kernel:
        doc: Forgets a task that could not be submitted.
        args: {task_cookie: u64}
      stream_destroyed:
        args: {stream_handle: ptr void}
      start_worker:
        args: {request: ptr const StartRequest}
        returns: Status
        since: 2
      load_dump_info:
        doc: For loads and unloads.
        args: {request: ptr const DumpInfoRequest}
        returns: Status
        since: 2
      set_execute_timeout:
        args: {microseconds: u64}
        since: 3
      monitor_execution_timeout:
        doc: Called about once a second. Reports each kernel that has run too long once.
        returns: void
        since: 3

  BlockInfo:
    doc: The second argument of a kernel that is run with blocks.
    size: 8
    fields:
      block_count: u32
      block_index: u32

  AicpuContext:
    doc: The device that a kernel runs for.
    size: 16
    fields:
      device_id: u32
      ts_id: u32
      host_pid: i32
      vf_id: u32

  ProfilingContext:
    doc: What a thread keeps for the profiler.
    size: 32
    fields:
      tick_before_run: u64
      submit_tick: u64
      schedule_tick: u64
      kernel_type: u32

functions:
  get_plugin_api:
    doc: The plugin's entry point. The hooks of the first call that succeeds are kept.
    symbol: RuntimeThreadAicpuGetPluginApi
    args: {hooks: ptr const RuntimeHooks, api: ptr ptr const PluginApi}
    returns: Status
