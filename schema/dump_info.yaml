doc: >-
  Dump info: the blob with which a host says which tasks to dump and where their tensors are. Three levels of TLV,
  for the model, an operator and a tensor. At each level the order is free and unknown tags are skipped.
namespace: datadump::info
endian: little
imports: [tensor_types.yaml]
root: DumpInfo

constants:
  magic: {type: u32 = 0x5A5A5A5A, doc: Marks a dump info and a tensor file.}

enums:
  Action: {type: u32, values: [unload, load]}
  DumpMode:
    doc: Which side of an operator is dumped.
    type: u32
    values: [input, output, all]
  DumpData:
    doc: Whether a dump holds statistics or the tensors themselves.
    type: u64
    values: [stats, tensor]
  TaskType: {type: i32, values: [aicore, aicpu, debug, sdma, fftsplus, dsa]}
  AddressType:
    doc: How a tensor's address leads to its bytes.
    type: i32
    values:
      traditional: {value: 0, doc: The address of a u64 that holds the address of the data.}
      notiling: {value: 1, doc: The address of a u64 that holds the address of a RuntimeDescriptor.}
      raw: {value: 2, doc: The address of the data.}
      nano_io: {value: 3, doc: An offset into the graph's input and output memory.}
      nano_weight: {value: 4, doc: An offset into weight memory.}
      nano_work: {value: 5, doc: An offset into work memory.}
  WorkspaceType: {type: i32, values: [log]}
  BufferType: {type: u8, values: [l1]}

structs:
  Tlv:
    doc: The frame of every level.
    size: 8
    fields:
      tag: u32
      length: u32 = size(value)
      value: bytes

  DumpInfo:
    doc: One load or unload of a model.
    size: 8
    fields:
      version: u32 = 0
      magic: u32 = magic
      tags: InfoTags

  Model:
    doc: What to do, and how the model's operators are dumped.
    size: 48
    fields:
      action: Action
      model_id: {type: u32, doc: The handle for an unload. Loading it again replaces the earlier load.}
      step_id_address: {type: u64, doc: "The address of a u64 step counter, read at each dump; 0 for none."}
      iterations_per_loop_address: {type: u64, doc: Not acted on.}
      loop_cond_address: {type: u64, doc: Not acted on.}
      dump_mode: DumpMode
      dump_data: DumpData
      extra: {type: sized(u32) bytes, doc: Opaque.}

  Op:
    doc: One task. Its stream and task ids are the key that a report names.
    size: 25
    fields:
      task_id: u32 in 0..65535
      stream_id: u32 in 0..65535
      logic_stream_id: u32
      task_type: TaskType
      block_dim: u32
      is_multi_op: bool
      tags: sized(u32) OpTags

  Region:
    doc: Where a tensor is.
    size: 24
    fields:
      address: {type: u64, doc: Read as the descriptor's address type says.}
      offset: {type: u64, doc: "Recorded, but never added to the address."}
      size: {type: u64, doc: In bytes. Not checked against the shape.}
    checks:
      address_fits: address + offset <= max(u64)

  Input:
    doc: The descriptor of an input tensor.
    size: 40
    fields:
      data_type: DataType
      format: PackedFormat
      address_type: AddressType
      region: Region
      tags: sized(u32) InputTags

  Output:
    doc: The descriptor of an output tensor.
    size: 52
    fields:
      data_type: DataType
      format: PackedFormat
      address_type: AddressType
      original_index: {type: i32, doc: Which output of the operator before fusion this is; -1 if unknown.}
      original_data_type: DataType
      original_format: PackedFormat
      region: Region
      tags: sized(u32) OutputTags

  Workspace:
    doc: Scratch memory of a task.
    size: 24
    fields:
      type: WorkspaceType
      address: u64
      size: u64
      extra: {type: sized(u32) bytes, doc: Opaque.}

  Buffer:
    doc: A copy of on-chip memory.
    size: 21
    fields:
      type: BufferType
      address: u64
      size: u64
      extra: {type: sized(u32) bytes, doc: Opaque.}

  Memory:
    doc: How many bytes a task uses.
    size: 44
    fields:
      input_size: u64
      output_size: u64
      weight_size: u64
      workspace_size: u64
      total_size: u64
      extra: {type: sized(u32) bytes, doc: Opaque.}

tlvs:
  InfoTags:
    doc: Level 1.
    frame: Tlv
    tags:
      model_name: {type: string @0, doc: Names a directory if there is a step counter.}
      ops: {type: counted(u32) Op @1, doc: "Of two with the same ids, the later counts."}
      model: Model @2 required
      dump_path: {type: string @3, doc: The directory that dumps go under.}
    when:
      model.action == load:
        model_name: required nonempty
        ops: required
        dump_path: required nonempty

  OpTags:
    doc: Level 2.
    frame: Tlv
    tags:
      name: string @0 required nonempty
      type: string @1 required nonempty
      original_names: {type: repeated sized(u32) string @2, doc: The operators that were fused into this one.}
      l1_sub_graph_no: string @3
      inputs: counted(u32) Input @4
      outputs: counted(u32) Output @5
      workspaces: counted(u32) Workspace @6
      buffers: counted(u32) Buffer @7
      memory: counted(u32) Memory @8

  OutputTags:
    doc: Level 3, in an output.
    frame: Tlv
    tags:
      shape: {type: repeated i64 @0, doc: As stored.}
      original_shape: {type: repeated i64 @1, doc: As the framework sees it.}
      original_name: {type: string @2, doc: The operator that produced it before fusion.}

  InputTags:
    doc: Level 3, in an input.
    frame: Tlv
    tags:
      shape: repeated i64 @OutputTags.shape
      original_shape: repeated i64 @OutputTags.original_shape
      original_name: string @OutputTags.original_name refused
