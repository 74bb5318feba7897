doc: The calls of the Ascend driver that the worker makes.
namespace: datadump::hal
c_prefix: Hal

constants:
  library: {text: libascend_hal.so}
  callback_type: {type: u32 = 1, doc: The kind of queue that carries reports.}
  report_queue_depth: u32 = 512
  bitmap_words: {type: u32 = 16, doc: Queue n is bit n % 64 of word n / 64.}

enums:
  Error:
    type: i32
    open: true
    values: {none: 0, wait_timeout: 16}
  MemoryType:
    doc: What the driver knows of an address.
    type: u32
    open: true
    attributes: {on_device: bool}
    values:
      reserved: {value: 0x1, on_device: false, doc: Not mapped.}
      shared_on_host: {value: 0x2, on_device: false}
      shared_on_device: {value: 0x4, on_device: true}
      locked_on_host: {value: 0x8, on_device: false, doc: An older driver says this of any address that is not its own.}
      locked_on_device: {value: 0x10, on_device: true}
      dvpp: {value: 0x20, on_device: true}
      host_agent: {value: 0x40, on_device: false}
      foreign: {value: 0x80, on_device: false, doc: Not the driver's.}
      registered: {value: 0x100, on_device: false}
      unified: {value: 0x200, on_device: true}
      pooled: {value: 0x400, on_device: true}

abi:
  AllocateInput:
    size: 96
    fields:
      type: u32 = callback_type
      ts_id: u32
      sqe_size: u32
      cqe_size: u32
      sqe_depth: u32
      cqe_depth: u32
      group_id: u32
      flag: u32
      cq_id: u32
      sq_id: u32
      info: array(5) u32
      ext_info_length: u32
      ext_info: ptr void
      spare: array(5) u32

  AllocateOutput:
    size: 40
    fields:
      sq_id: u32
      cq_id: u32
      queue_address: u64
      flag: u32
      spare: array(5) u32

  FreeInput:
    size: 52
    fields:
      type: u32 = callback_type
      ts_id: u32
      sq_id: u32
      cq_id: u32
      flag: u32
      spare: array(8) u32

  WaitInput:
    size: 48
    fields:
      type: u32 = callback_type
      group_id: u32
      ts_id: u32
      timeout_ms: i32
      spare: array(8) u32

  WaitOutput:
    size: 48
    fields:
      cq_bitmap: {type: ptr u64 nonnull, doc: "The caller's, zeroed."}
      cq_bitmap_words: u32 = bitmap_words
      spare: array(8) u32

  ReportsInput:
    size: 44
    fields:
      type: u32 = callback_type
      ts_id: u32
      cq_id: u32
      spare: array(8) u32

  ReportsOutput:
    size: 48
    fields:
      count: u32
      reports: {type: ptr void, doc: One contiguous array; each entry is valid until it is released.}
      spare: array(8) u32

  SlotInput:
    size: 48
    fields:
      type: u32 = callback_type
      ts_id: u32
      sq_id: u32
      command_count: u32 = 1
      spare: array(8) u32

  SlotOutput:
    size: 48
    fields:
      command_count: u32
      command: {type: ptr void, doc: Where to write the finish.}
      position: u32
      spare: array(7) u32

  SendInput:
    size: 52
    fields:
      type: u32 = callback_type
      ts_id: u32
      sq_id: u32
      command_count: u32 = 1
      report_count: u32 = 1
      spare: array(8) u32

  ReleaseInput:
    size: 48
    fields:
      type: u32 = callback_type
      ts_id: u32
      cq_id: u32
      count: u32 = 1
      spare: array(8) u32

  MemoryAttribute:
    size: 52
    fields:
      type: MemoryType
      spare: array(2) u32
      device_id: u32
      page_size: u32
      spare_2: array(8) u32

functions:
  allocate_queues:
    symbol: halSqCqAllocate
    args: {device_id: u32, input: ptr AllocateInput, output: ptr AllocateOutput}
    returns: Error
  free_queues:
    symbol: halSqCqFree
    args: {device_id: u32, input: ptr FreeInput}
    returns: Error
  wait_for_reports:
    symbol: halCqReportIrqWait
    args: {device_id: u32, input: ptr WaitInput, output: ptr WaitOutput}
    returns: Error
  get_reports:
    symbol: halCqReportGet
    args: {device_id: u32, input: ptr ReportsInput, output: ptr ReportsOutput}
    returns: Error
  get_command_slot:
    symbol: halSqMemGet
    args: {device_id: u32, input: ptr SlotInput, output: ptr SlotOutput}
    returns: Error
  send_command:
    symbol: halSqMsgSend
    args: {device_id: u32, input: ptr SendInput}
    returns: Error
  release_report:
    symbol: halReportRelease
    args: {device_id: u32, input: ptr ReleaseInput}
    returns: Error
  copy_memory:
    doc: Reaches memory that the process cannot read. For an address that is not the driver's, it is a plain memcpy. A driver may lack it.
    symbol: drvMemcpy
    args: {destination: u64, capacity: u64, source: u64, count: u64}
    returns: Error
  get_memory_attribute:
    doc: Fails for an address in the driver's range that is not allocated. A driver may lack it.
    symbol: drvMemGetAttribute
    args: {address: u64, attribute: ptr MemoryAttribute}
    returns: Error
