doc: >
  The operation trace of PyPTO's scheduler: the words of its text events, its task ids, and the columns of the two
  tables that go with it.
namespace: datadump::trace
endian: little

constants:
  marker: {text: "#trace:", doc: Stands before an event.}
  info_marker: {text: DEV_TRACE_PREFIX, doc: What a device writes for it at info level.}
  segment_marker: {text: "[Segment ", doc: "Ends the head of a piece of a long message, with its number and their count."}
  segment_size: {type: u32 = 824, doc: A longer message is cut into pieces of this many bytes.}
  topology_file: {text: dyn_topo.txt}
  access_table_file: {text: mem_rawtensor_access.csv}

structs:
  TaskId:
    doc: A task within its device task. The fields above `dup` are added when the id is sent to a core.
    size: 4
    fields:
      word:
        bits: u32
        lsb_first:
          operation: 16
          dup: {width: 10, doc: The place of the root function's instance in the device task.}
          parallel_index: 3
          cache_flush: {width: 1, type: bool}
          ping_pong: {width: 1, type: bool}
          response: {width: 1, type: bool}
  OldTaskId:
    doc: The same, as it was until April 2026.
    size: 4
    fields:
      word: {bits: u32, lsb_first: {operation: 20, dup: 11, flag: {width: 1, type: bool}}}
  AddressEntry:
    doc: An entry of a root instance's address table.
    size: 8
    fields:
      word: {bits: u64, lsb_first: {address: 63, flag: {width: 1, type: bool}}}

enums:
  Location:
    doc: Where a raw tensor begins.
    type: u8
    values:
      local: {value: 0, doc: At an offset in the root instance's workspace.}
      incast: {value: 1, doc: At an entry of the address table.}
      outcast: {value: 2, doc: Likewise.}

  Form:
    doc: What a node of an event can be.
    type: u8
    attributes: {prefix: optional string}
    values:
      integer: {value: 0, doc: Decimal.}
      address: {value: 1, prefix: 0x, doc: Hexadecimal.}
      raw_tensor: {value: 2, prefix: "@"}
      tensor: {value: 3, prefix: "%"}
      operation: {value: 4, prefix: "!"}
      expression: {value: 5, prefix: "?", doc: An entry of the root instance's expression table.}
      none: {value: 6, doc: An underscore.}
      text: {value: 7, doc: "In double quotes, without escapes."}
      list: {value: 8, doc: Nodes in square brackets.}
      term: {value: 9, doc: "A name, with its arguments in braces if it has any."}

  Role:
    type: u8
    values: [event, task_action, root_action, device_action, control_action, thread_action, reason, part]

  Term:
    doc: Every name that an event can hold. The numbers are ours, and in no file.
    type: u8
    attributes:
      text: string
      role: Role
      arguments:
        type: string
        doc: >
          One word for each. A word lists the forms, roles and terms that may stand there; those in square brackets
          are the forms of a list's items.
    values:
      task_event: {value: 0, text: LEvent, role: event, arguments: LUid task_action}
      root_event: {value: 1, text: REvent, role: event, arguments: RUid root_action}
      device_event: {value: 2, text: DEvent, role: event, arguments: DUid device_action}
      control_event:
        value: 3
        text: CtrlEvent
        role: event
        arguments: "integer|none control_action|thread_action"
        doc: The number is the thread's.
      scheduler_event: {value: 4, text: ScheEvent, role: event, arguments: integer thread_action}
      device_id: {value: 5, text: DUid, role: part, arguments: "integer|none", doc: The device task.}
      root_id:
        value: 6
        text: RUid
        role: part
        arguments: "integer|none integer|none integer|none"
        doc: "Device task, dup, root function."
      task_id:
        value: 7
        text: LUid
        role: part
        arguments: "integer|none integer|none integer|none integer|none integer|none"
        doc: "Device task, dup, root function, operation, leaf."
      start: {value: 8, text: LActStart, role: task_action, arguments: integer, doc: The core.}
      finish: {value: 9, text: LActFinish, role: task_action, arguments: integer, doc: The core.}
      attributes:
        value: 10
        text: coa
        role: task_action
        arguments: "[integer|expression]"
        doc: "The leaf, then for each operand its raw tensor, offset, shape, raw shape and valid shape."
      successors: {value: 11, text: succ, role: task_action, arguments: "[operation]"}
      input_count: {value: 12, text: LActIncastCount, role: task_action, arguments: integer}
      input:
        value: 13
        text: LActIncast
        role: task_action
        arguments: shape offset range
        doc: "The valid shape, and the range of the whole raw tensor."
      output_count: {value: 14, text: LActOutcastCount, role: task_action, arguments: integer}
      output: {value: 15, text: LActOutcast, role: task_action, arguments: shape offset range}
      root_dup: {value: 16, text: RActDup, role: root_action, arguments: name}
      root_stitch: {value: 17, text: RActStitch, role: root_action, arguments: ""}
      root_workspace: {value: 18, text: RActWorkspace, role: root_action, arguments: range}
      root_input_count: {value: 19, text: RActIncastCount, role: root_action, arguments: integer}
      root_input: {value: 20, text: RActIncast, role: root_action, arguments: incast range}
      root_output_count: {value: 21, text: RActOutcastCount, role: root_action, arguments: integer}
      root_output: {value: 22, text: RActOutcast, role: root_action, arguments: outcast range}
      expression_count: {value: 23, text: RActExpressionCount, role: root_action, arguments: integer}
      expressions: {value: 24, text: expr, role: root_action, arguments: "[integer]"}
      raw_tensor_count: {value: 25, text: RActRawTensorCount, role: root_action, arguments: integer}
      raw_tensor: {value: 26, text: RActRawTensor, role: root_action, arguments: raw_tensor rawDesc}
      submit: {value: 27, text: DActSubmit, role: device_action, arguments: integer, doc: How many root instances.}
      stitch_start: {value: 28, text: DActStitchStart, role: device_action, arguments: RUid}
      stitch_finish: {value: 29, text: DActStitchFinish, role: device_action, arguments: RUid}
      stitch_edge: {value: 30, text: DActStitchEdge, role: device_action, arguments: Producer Consumer reason}
      thread_start: {value: 31, text: ThreadStart, role: thread_action, arguments: ""}
      thread_finish: {value: 32, text: ThreadFinish, role: thread_action, arguments: ""}
      full_run_cache: {value: 33, text: ControlFlowCacheFullRunCache, role: control_action, arguments: ""}
      full_run_control: {value: 34, text: ControlFlowCacheFullRunControl, role: control_action, arguments: ""}
      part_run_control: {value: 35, text: ControlFlowCachePartRunControl, role: control_action, arguments: ""}
      part_run_control_continue:
        value: 36
        text: ControlFlowCachePartRunControlContinue
        role: control_action
        arguments: ""
      part_run_cache:
        value: 37
        text: ControlFlowCachePartRunCache
        role: control_action
        arguments: integer integer
        doc: Device tasks and root tasks.
      workspace: {value: 38, text: Workspace, role: control_action, arguments: range}
      metadata_general: {value: 39, text: WorkspaceMetadataGeneral, role: control_action, arguments: range}
      metadata_stitch: {value: 40, text: WorkspaceMetadataStitch, role: control_action, arguments: range}
      inner_tensor: {value: 41, text: WorkspaceInnerTensor, role: control_action, arguments: range}
      partial_outcast: {value: 42, text: WorkspacePartialOutcast, role: control_action, arguments: range}
      in_device_task_outcast: {value: 43, text: WorkspaceInDeviceTaskOutcast, role: control_action, arguments: range}
      cross_device_task_outcast:
        value: 44
        text: WorkspaceCrossDeviceTaskOutcast
        role: control_action
        arguments: range
      raw_workspace: {value: 45, text: RawWorkspace, role: control_action, arguments: address address}
      spill:
        value: 46
        text: WorkspaceSpill
        role: control_action
        arguments: mem integer range
        doc: "Bytes for each core, and how many cores."
      input_tensor_count: {value: 47, text: InputTensorCount, role: control_action, arguments: integer}
      input_tensor_range: {value: 48, text: InputTensorRange, role: control_action, arguments: integer range}
      input_tensor_element:
        value: 49
        text: InputTensorElement
        role: control_action
        arguments: integer address integer
      output_tensor_count: {value: 50, text: OutputTensorCount, role: control_action, arguments: integer}
      output_tensor_range: {value: 51, text: OutputTensorRange, role: control_action, arguments: integer range}
      output_tensor_element:
        value: 52
        text: OutputTensorElement
        role: control_action
        arguments: integer address integer
      unique_match: {value: 53, text: StitchReasonUniqueMatch, role: reason, arguments: ""}
      workspace_reuse: {value: 54, text: StitchReasonWorkspaceReuse, role: reason, arguments: ""}
      some_match: {value: 55, text: StitchReasonSomeMatch, role: reason, arguments: ""}
      one_to_many_match: {value: 56, text: StitchReasonOneToManyMatch, role: reason, arguments: ""}
      many_to_one_match: {value: 57, text: StitchReasonManyToOneMatch, role: reason, arguments: ""}
      producer:
        value: 58
        text: Producer
        role: part
        arguments: "LUid integer|none integer|none integer|none [integer]|none [integer]|none"
        doc: "Task, operand, outcast, slot, offset, shape."
      consumer:
        value: 59
        text: Consumer
        role: part
        arguments: "LUid integer|none integer|none integer|none [integer]|none [integer]|none"
        doc: "Task, operand, incast, slot, offset, shape."
      range:
        value: 60
        text: range
        role: part
        arguments: address address address
        doc: "Begin, end and size. The end is not included."
      shape: {value: 61, text: shape, role: part, arguments: "[integer]"}
      offset: {value: 62, text: offset, role: part, arguments: "[integer]"}
      function_name: {value: 63, text: name, role: part, arguments: text}
      incast: {value: 64, text: incast, role: part, arguments: integer}
      outcast: {value: 65, text: outcast, role: part, arguments: integer}
      raw_description:
        value: 66
        text: rawDesc
        role: part
        arguments: integer integer integer
        doc: "Location, offset or index, size."
      memory: {value: 67, text: mem, role: part, arguments: integer}
      predecessors: {value: 68, text: pred, role: part, arguments: integer}
      successor_indexes: {value: 69, text: outSuccIndex, role: part, arguments: "[integer]"}
      memory_offset: {value: 70, text: off, role: part, arguments: integer}
      memory_out: {value: 71, text: memOut, role: part, arguments: integer}

  TopologyColumn:
    doc: >
      The topology has a row for each task. `wrapId` came in March 2026 and `staticSuccCount` in May. `successors`
      takes all remaining cells.
    type: u8
    attributes: {text: string}
    values:
      seq_no: {value: 0, text: seqNo}
      task_id: {value: 1, text: taskId}
      root_index: {value: 2, text: rootIndex}
      root_hash: {value: 3, text: rootHash}
      opmagic: {value: 4, text: opmagic}
      leaf_index: {value: 5, text: leafIndex}
      leaf_hash: {value: 6, text: leafHash}
      core_type: {value: 7, text: coreType}
      psg_id: {value: 8, text: psgId}
      wrap_id: {value: 9, text: wrapId}
      static_succ_count: {value: 10, text: staticSuccCount}
      successors: {value: 11, text: successors}

  AccessColumn:
    doc: The access table has a row for each operand.
    type: u8
    attributes: {text: string}
    values:
      seq_no: {value: 0, text: seqNo}
      func_idx: {value: 1, text: funcIdx}
      op_idx: {value: 2, text: opIdx}
      task_id: {value: 3, text: taskId}
      root_index: {value: 4, text: rootIndex}
      access_type: {value: 5, text: accessType}
      base: {value: 6, text: base}
      end: {value: 7, text: end}
      offset: {value: 8, text: offset}
      shape: {value: 9, text: shape}
      raw_shape: {value: 10, text: rawShape}
      location: {value: 11, text: location}
      all_concrete: {value: 12, text: allConcrete}
      raw_magic: {value: 13, text: rawMagic}

  Direction:
    type: u8
    attributes: {text: string}
    values:
      input: {value: 0, text: R}
      output: {value: 1, text: W}

  RaceKind:
    type: u8
    attributes: {label: string}
    values:
      read_write: {value: 0, label: RACE_READ_WRITE}
      write_write: {value: 1, label: RACE_WRITE_WRITE}

  Overlap:
    doc: How two operands whose ranges overlap can touch the same memory. The first that applies counts.
    type: u8
    attributes: {label: string}
    values:
      partial_range: {value: 0, label: INVALID_PARTIAL_ADDRESS_OVERLAP, doc: The ranges are not the same.}
      raw_shapes_differ: {value: 1, label: INVALID_RAW_SHAPE_MISMATCH, doc: One range is seen with two raw shapes.}
      ranks_differ: {value: 2, label: INVALID_DIMENSION_MISMATCH, doc: One range is seen with two ranks.}
      elements: {value: 3, label: ALL_DIMENSIONS_OVERLAP, doc: The views have elements in common.}
