doc: What travels between the runtime, the device and the worker. Tasks go in, reports come out, finishes go back.
namespace: datadump::queue
endian: little
root: Sqe

constants:
  aicpu_topic_group: {type: u8 = 11, doc: The `group_id` of every AICPU task.}

enums:
  SqeType:
    type: u8
    open: true
    values:
      aicore: 0
      placeholder: {value: 3, doc: Carries an AICPU task.}
  SqeSubtype:
    doc: The kind of work that the host does for the device.
    type: u16
    values: {aicpu: 22, datadump: 23}
  ReportType: {type: u8, open: true, values: [aicpu, datadump]}

structs:
  SqeHeader:
    doc: The start of every submission queue entry.
    size: 8
    fields:
      flags:
        bits: u16
        lsb_first:
          type: {width: 6, type: SqeType}
          l1_lock: {width: 1, type: bool}
          l1_unlock: {width: 1, type: bool}
          ie: {width: 1, type: bool}
          pre_p: {width: 1, type: bool}
          post_p: {width: 1, type: bool, doc: Set on a task that is dumped.}
          wr_cqe: {width: 1, type: bool}
          rd_conds: {width: 1, type: bool}
          spare: {width: 3, type: reserved}
      block_dim: {type: u16, doc: An AICPU task has its subtype here.}
      stream_id: u16
      task_id: u16

  AiCoreTask:
    doc: Runs a kernel on the AI Cores. It is dumped if both the header's `post_p` and `dump_marker` are set.
    size: 56
    fields: &ai_core_task
      spare_0: reserved(4)
      scheduling:
        bits: u16
        lsb_first: {scheme: 2, spare: {width: 14, type: reserved}}
      kernel_credit: u8
      spare_1: reserved(1)
      bandwidth:
        bits: u32
        lsb_first:
          icache_prefetch_count: 7
          ai_cache_enable: {width: 1, type: bool}
          wrr_ratio_write: 3
          wrr_ratio_read: 3
          mte_port_aw_outstanding: 9
          mte_port_ar_outstanding: 9
      quality:
        bits: u32
        lsb_first:
          load_monitor_enable: {width: 1, type: bool}
          spare_low: {width: 3, type: reserved}
          qos: 4
          ai_cache_fm_flag: {width: 1, type: bool}
          spare_high: {width: 23, type: reserved}
      stack_base: u64
      entry:
        bits: u64
        lsb_first: {kernel_address: 48, spare: {width: 16, type: reserved}}
      arguments:
        bits: u64
        lsb_first:
          argument_address: 52
          stack_code: {width: 12, doc: "If the kernel states a minimum stack, its size in units of 16 KiB, less 2."}
      spare_2: reserved(4)
      marks:
        bits: u32
        lsb_first: {dump_marker: {width: 1, type: bool}, spare: {width: 31, type: reserved}}
      spare_3: reserved(8)

  AicpuTask:
    doc: Has the worker run a kernel on the host.
    size: 56
    fields: &aicpu_task
      placement:
        bits: u8
        lsb_first: {pu_hint: {width: 1, type: bool}, pu_core_id: 7}
      spare_0: reserved(7)
      callback_cq_id: u16
      callback_group_id: u16
      device_id: u16
      stream_id: u16
      event_id: {type: u16, doc: The event that the finish records.}
      is_block: u16 = 1
      task_id: u16
      subtype: SqeSubtype = aicpu
      func_ptr: u64
      fn_data: u64
      spare_1: reserved(8)
      topic:
        bits: u32
        lsb_first: {sub_topic_id: 12, topic_id: 6, group_id: 6, user_data_length: 8}
      destination_pid: u32

  Sqe:
    doc: A submission queue entry of either kind.
    size: 64
    fields:
      header: SqeHeader
      task:
        by: header.type
        one_of:
          ai_core: AiCoreTask @aicore
          aicpu: AicpuTask @placeholder

  AiCoreSqe:
    doc: An Sqe that must hold an AiCoreTask, with the task's fields as its own.
    size: 64
    fields: {header: SqeHeader, <<: *ai_core_task}
    checks: {is_ai_core: header.type == aicore}

  AicpuSqe:
    doc: An Sqe that must hold an AicpuTask, with the task's fields as its own.
    size: 64
    fields: {header: SqeHeader, <<: *aicpu_task}
    checks: {is_aicpu: header.type == placeholder}

  Report:
    doc: Asks the worker to dump a task that has run, or to run an AICPU kernel.
    size: 32
    fields:
      flags:
        bits: u16
        lsb_first:
          phase: {width: 1, type: bool}
          sop: {width: 1, type: bool}
          mop: {width: 1, type: bool}
          eop: {width: 1, type: bool}
          cq_id: 12
      stream_id: u16
      task_id: u16
      sq_id: u16
      sq_head: u16
      sequence_id: u16
      is_block: {type: u8, doc: Not acted on; a finish is sent either way.}
      type: ReportType
      event_id: u16
      func_ptr: {type: u64, doc: AICPU only.}
      fn_data: {type: u64, doc: AICPU only.}

  Finish:
    doc: The worker's answer to a report. It lets the stream go on.
    size: 64
    fields:
      pid: u32
      command_type: {type: u8 = 15, doc: Record an event.}
      vf_id: u8
      tid: u8
      ts_id: u8
      stream_id: u16
      record_id: {type: u16, doc: The report's event.}
      task_id: u16
      group_id: u16
      subtype: SqeSubtype
      subtype_high: {type: u16 = 0, doc: The subtype takes 32 bits here.}
      result: {type: u32, doc: "0, a Status, or the kernel's own return value."}
      spare: reserved(40)
