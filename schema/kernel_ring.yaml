doc: >-
  The debug records of Ascend C kernels, the rings that carry them to the host, and the files that keep them.
  Padding and spare bytes may hold old data.
namespace: datadump::ring
imports: [tensor_types.yaml]

constants:
  ring_magic: u16 = 0xAE86
  workspace_magic: u32 = 0x5AA5BCCD
  staging_magic: u32 = 0xF0A00B0F
  record_alignment: u32 = 8
  tensor_alignment: u32 = 32
  max_rank: u32 = 8
  vector_cores: u32 = 50
  cube_cores: u32 = 25
  min_block_size: u32 = 1024
  default_block_size: u32 = 32768
  max_block_size: u32 = 67108864
  simt_block_size: u32 = 2097152
  patience_ms: {type: u32 = 4500, doc: How long a core waits for room before it drops a record.}
  staging_capacity: u32 = 2028
  workspace_alignment: u32 = 1024
  workspace_thread_size: {type: u32 = 2048, doc: A workspace block of this size belongs to a SIMT thread.}
  workspace_full: u32 = 7
  other_data_type: i32 = 42
  marker_type: u32 = 4
  marker_length: u32 = 4
  marker_value: u32 = 1
  meta_section: {text: .ascend.meta}

enums:
  CoreKind:
    doc: Who writes a ring. The name is the one in the names of saved files.
    type: u16
    open: true
    values:
      aic: {value: 0, doc: A cube core.}
      aiv: {value: 1, doc: A vector core.}
      simt: {value: 2, doc: All threads of a device.}
      aicpu: {value: 3, doc: All AICPU kernels of a device. They share the ring as SIMT threads do.}

  RecordType:
    doc: Readers step over a type that they do not know.
    type: u32
    open: true
    values:
      none: {value: 0, doc: What zeroed memory reads as.}
      print: 1
      tensor: 2
      shape: {value: 3, doc: Applies to the next tensor.}
      assertion: 4
      meta: {value: 5, doc: Workspace form only.}
      timestamp: 6
      thread_print: {value: 7, doc: Workspace form only.}
      write_info: 8
      read_info: 9
      skip: {value: 10, doc: Fills a ring to its end. Its body is not written.}
      aicpu_print: {value: 11, doc: A line that is already formatted.}
      dropped: {value: 0xDD000001, doc: "Ours, in saved files: records were lost about here."}
      simt_pending: {value: 0xF0A55A0F, doc: A thread is still writing the record.}
      simt_assertion: 0xF0E00F0E
      simt_print: 0xF0F00F0F

  Position:
    doc: The memory that a tensor was in.
    type: u16
    open: true
    attributes: {label: string}
    values:
      gm: {value: 0, label: GM}
      ub: {value: 1, label: UB}
      l1: {value: 2, label: L1}
      l0a: {value: 3, label: L0A}
      l0b: {value: 4, label: L0B}
      l0c: {value: 5, label: L0C}
      bias: {value: 6, label: BIAS}
      fixbuf: {value: 7, label: FIXBUF}
      reg: {value: 8, label: REG}

  TimestampId:
    doc: The timestamps that Ascend C sets itself. Their labels are these names in capitals, after `TIME_STAMP_`.
    type: u32
    open: true
    values:
      wrap_first: {value: 0x000, doc: The kernel's entry. It precedes a core's first timestamp.}
      wrap_mc2_ctx: 0x001
      wrap_wk_space: 0x002
      wrap_init_dump: 0x003
      wrap_ffts_addr: 0x004
      wrap_clear_wk_spac: 0x005
      tpipe: 0x030
      buffer: 0x031
      matmul_server: 0x060
      matmul_server_init: 0x061
      matmul_server_obj: 0x062
      matmul_matrix_kfc: 0x063
      matmul_client_kfc: 0x064
      matmul_wait_eve: 0x065
      matmul_obj: 0x066
      tiling_data: 0x090
      tiling_data_struct: 0x091
      tiling_data_member: 0x092
      max: 0xFFF

  WorkspaceCore:
    type: u8
    open: true
    attributes: {label: string}
    values:
      mix: {value: 0, label: MIX}
      aic: {value: 1, label: AIC}
      aiv: {value: 2, label: AIV}

structs:
  Marker:
    doc: In the section `.ascend.meta` of a library whose kernels write debug records.
    size: 12
    fields:
      type: u32 = marker_type
      length: u32 = marker_length
      value: u32 = marker_value

  BlockHead:
    doc: Starts a block, which goes on with a ReadInfo, the ring and a WriteInfo. Also starts a saved file.
    size: 56
    fields:
      length: {type: u32, doc: Of the whole block.}
      core: u32
      core_count: u32
      ring_length: u32
      magic: u16 = ring_magic
      kind: CoreKind
      spare: reserved(4)
      ring_address: u64
      debug_bus_address: u64
      dropped: {type: u64, doc: "Ours, in bytes that CANN reserves: how many records the producer has had to drop."}
      spare_2: reserved(8)

  RecordHead:
    size: 8
    fields:
      type: RecordType
      length: {type: u32, doc: "Of what follows, with its padding."}

  ReadInfo:
    doc: The host writes it.
    size: 24
    fields:
      head: RecordHead
      offset: {type: u64, doc: A position in a core's ring. In the SIMT ring it only grows.}
      spare: reserved(8)

  WriteInfo:
    doc: The device writes it.
    size: 24
    fields:
      head: RecordHead
      offset: u64
      published: {type: u64, doc: "How many records were ever finished, skips included."}

  CorePrint:
    doc: Opens the body of a print or an assertion. A PrintText follows.
    size: 8
    fields:
      block: u32
      spare: reserved(4)

  ThreadPrint:
    doc: The same in the SIMT ring.
    size: 40
    fields:
      block: array(3) u32
      thread: array(3) u32
      spare: reserved(16)

  PrintText:
    fields:
      format_offset: u64 = size(slots) + 8
      slots: {type: repeated u64, doc: "One for each argument. That of a string holds its offset, counted from the slot."}
      format: cstring
      strings: {type: bytes, doc: A core leaves 8 bytes unwritten before them.}

  FormattedText:
    doc: The body of an AICPU print, after its CorePrint.
    fields:
      text_offset: {type: u64 = 8, doc: Counted from this field.}
      text: cstring
      padding: bytes

  ShapeInfo:
    doc: The body of a shape record, and part of a tensor's.
    size: 40
    fields:
      rank: {type: u32, doc: 0 for no shape.}
      extents: array(8) u32
      spare: reserved(4)

  TensorInfo:
    doc: Opens the body of a tensor. The data follows, padded to 32 bytes.
    size: 64
    fields:
      address: {type: u32, doc: The low half.}
      data_type: {type: DataType, doc: Here 42 means a type without a code.}
      tag: {type: u32, doc: The user's own; Ascend C calls it `desc`.}
      buffer_id: u32
      position: Position
      block: u16
      shape: ShapeInfo
      size: {type: u32, doc: In bytes. 0 means all of the body.}

  TimestampInfo:
    size: 40
    fields:
      id: TimestampId
      block: u16
      rsv: u16
      cycle: u64
      pc: u64
      entry: {type: u64, doc: The cycle at the kernel's entry.}
      spare: reserved(8)

  DroppedInfo:
    size: 8
    fields:
      count: u64

  StagingHead:
    doc: Starts the buffer in which a vector function builds records. They follow it.
    size: 20
    fields:
      magic: u32 = staging_magic
      capacity: u32
      used: u32
      records: u16
      overflowed: {type: u8, doc: "Once it is not 0, records are dropped."}
      spare: reserved(1)
      block: u16
      spare_2: reserved(2)

  WorkspaceHead:
    doc: Starts a block of the older form, which is filled once. Its prints are a PrintText alone.
    size: 32
    fields:
      length: u32
      core: u32
      core_count: u32
      unused: {type: u32, doc: The bytes that are still free.}
      magic: u32 = workspace_magic
      state: {type: u32, doc: 7 if a record did not fit.}
      address: u64

  WorkspaceMeta:
    size: 8
    fields:
      block_count: u16
      core: WorkspaceCore
      is_mix: u8
      spare: reserved(4)

  WorkspaceTensor:
    size: 24
    fields:
      address: u32
      data_type: DataType
      tag: u32
      buffer_id: u32
      position: u32
      count: {type: u32, doc: In elements. 0 means all of the body.}

  WorkspaceTimestamp:
    size: 24
    fields:
      id: TimestampId
      rsv: u32
      cycle: u64
      pc: u64
