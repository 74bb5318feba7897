doc: >
  The dump info that CANN's graph engine (GE) sends: which tasks to dump, and where their tensors are. It covers every
  field of the five copies of this message in GE and in the runtime.
namespace: datadump::mapping
imports: [dump_data.yaml, dump_info.yaml]
root: OpMappingInfo

constants:
  carrier_id: {type: u32 = 65535, doc: "As a task or stream id, that of the task which carries the message."}
  one_shot_kernel: {text: DumpDataInfo, doc: The AICPU kernel that dumps a message's tasks at once.}

enums:
  Content: {type: i32, open: true, values: [tensor, stats]}
  BufferType: {type: i32, open: true, values: [l1]}

structs:
  OneShotArguments:
    doc: The parameter of the one-shot kernel.
    size: 36
    fields:
      length: {type: u32, doc: Of this struct. Not read.}
      address_count: u32 = 2
      unused: reserved(12)
      message_address: {type: u64, doc: Of an OpMappingInfo.}
      length_address: {type: u64, doc: Of a u64 that holds the length of the message.}

  SwitchWord:
    doc: Says at each run of a one-shot what to write. 0 means nothing. Without its first two bits, `dump_data` decides.
    size: 8
    fields:
      word:
        bits: u64
        lsb_first:
          tensors: {width: 1, type: bool}
          statistics: {width: 1, type: bool, doc: Counts only without `tensors`.}
          only_on_overflow: {width: 1, type: bool, doc: Only if the stream's overflow status is set.}
          high_bits: {width: 61, doc: Not assigned.}

x-data-type: &data_type The `dump_code` of a DataType.
x-format: &format The bits of a PackedFormat.
x-shape: &shape As stored. Absent for a scalar.
x-size: &size The bytes to copy. Not checked against the shape.
x-offset: &offset Copied to the file's head, and never added to the address.

protobuf:
  OpMappingInfo:
    doc: One load or unload, or the tasks of a one-shot.
    memory_limit: 0x20000000
    fields:
      dump_path: {type: string @1, doc: With the time and the device already appended.}
      model_name: {type: optional string @2, doc: A directory.}
      model_id: {type: optional uint32 @3, doc: "A directory, and the handle for an unload."}
      step_id_addr: {type: optional uint64 @4, doc: "Of a u64. The step is step_id * (iterations_per_loop + 1) + loop_cond."}
      iterations_per_loop_addr: {type: optional uint64 @5, doc: Of a u64.}
      loop_cond_addr: {type: optional uint64 @6, doc: Of a u64.}
      flag: {type: uint32 @7, doc: "The number of an Action: 1 loads, 0 unloads. A one-shot ignores it."}
      task: repeated Task @8
      dump_step: {type: string @9, doc: "The steps to dump, such as 0|5|10-20. Empty for all."}
      dump_data: Content @10
      dump_switch_addr: {type: optional uint64 @11, doc: Of a SwitchWord. Only for a one-shot.}

  Task:
    fields:
      task_id: {type: uint32 @1, doc: Only its low 16 bits count.}
      stream_id: uint32 @2
      op: Op @3
      output: repeated Output @4
      end_graph: {type: bool @5, doc: Marks the end of an iteration. Such a task gives no file.}
      input: repeated Input @6
      buffer: repeated OpBuffer @7
      task_type: {type: TaskType @8, doc: Only fftsplus is acted on.}
      context_id: {type: uint32 @9, doc: Not acted on.}
      attr: {type: repeated OpAttr @10, doc: Copied to the file's head.}
      space: repeated Workspace @11
      context: {type: repeated Context @12, doc: The slices of an FFTS+ task.}
      thread_id: {type: uint32 @13, doc: Not acted on.}

  Op:
    fields:
      op_name: string @1
      op_type: string @2

  Input:
    fields:
      data_type: {type: int32 @1, doc: *data_type}
      format: {type: int32 @2, doc: *format}
      shape: {type: Shape @3, doc: *shape}
      address: uint64 @4
      size: {type: uint64 @5, doc: *size}
      origin_shape: Shape @6
      addr_type: AddressType @7
      offset: {type: uint64 @8, doc: *offset}

  Output:
    fields:
      data_type: {type: int32 @1, doc: *data_type}
      format: {type: int32 @2, doc: *format}
      shape: {type: Shape @3, doc: *shape}
      address: uint64 @4
      original_name: {type: string @5, doc: The operator before fusion. Without it the next three mean nothing.}
      original_output_index: {type: int32 @6, doc: -1 if unknown.}
      original_output_data_type: {type: int32 @7, doc: A DataType's own number.}
      original_output_format: int32 @8
      size: {type: uint64 @9, doc: *size}
      origin_shape: Shape @10
      addr_type: AddressType @11
      offset: {type: uint64 @12, doc: *offset}
      dim_range: repeated DimRange @13

  OpBuffer:
    fields:
      buffer_type: BufferType @1
      address: uint64 @2
      size: uint64 @3

  Workspace:
    fields:
      type: SpaceType @1
      data_addr: uint64 @2
      size: uint64 @3

  Context:
    doc: One slice. Its n-th address and size stand for those of the task's n-th tensor.
    fields:
      context_id: uint32 @1
      thread_id: uint32 @2
      input: repeated RealAddressAndSize @3
      output: repeated RealAddressAndSize @4

  RealAddressAndSize:
    fields:
      address: uint64 @1
      size: uint64 @2
