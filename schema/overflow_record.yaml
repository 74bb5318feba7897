doc: >-
  The block in which the hardware says that a task overflowed. It is the one output of a dump file named
  Opdebug.Node_OpDebug, and has one of two forms: a Head and one unit's report, or a ThreeUnitRecord.
namespace: datadump::overflow
endian: little

constants:
  magic: {type: u32 = 0x5A5A5A5A, doc: Tells the form with a Head from the other.}
  block_size: {type: u32 = 2048, doc: Either form is padded to this many bytes.}
  unknown_id: {type: u32 = 65535, doc: "Like 0, a context or thread id that stands for none."}

enums:
  Unit:
    doc: What overflowed.
    type: u32
    attributes: {label: string}
    values:
      cube_core: {value: 0, label: AIC}
      vector_core: {value: 1, label: AIV}
      aicpu: {value: 2, label: AICPU}
      sdma: {value: 3, label: SDMA}

  CoreStatus:
    doc: The bits of an AI Core's status.
    type: u32
    attributes: {meaning: string}
    values:
      integer_negation: {value: 0x008, meaning: the most negative integer was negated}
      integer_arithmetic: {value: 0x010, meaning: integer arithmetic overflowed}
      floating_point: {value: 0x020, meaning: floating-point overflow}
      negative_to_unsigned: {value: 0x080, meaning: a negative float was converted to unsigned}
      narrowing: {value: 0x100, meaning: a conversion to float16 overflowed}
      cube_accumulation: {value: 0x400, meaning: cube accumulation overflowed}

structs:
  Head:
    size: 24
    fields:
      magic: u32 = magic
      version: {type: u32, doc: "In version 1, a core has four status words."}
      valid: u32
      unit: Unit
      reserved_word: u32
      report_size: u32

  Task:
    doc: The task that overflowed.
    size: 32
    fields:
      model_id: u64
      stream_id: u64
      task_id: u64
      task_type: u64

  CoreReport:
    doc: Follows a Head. In version 1, MoreStatus follows it.
    size: 88
    fields:
      task: Task
      context_id: u64
      thread_id: u64
      pc_start: u64
      para_base: u64
      core_id: u64
      block_id: u64
      status: u64

  MoreStatus:
    size: 24
    fields:
      words: array(3) u64

  CpuReport:
    doc: Follows a Head.
    size: 64
    fields:
      task: Task
      context_id: u64
      cpu_id: u64
      thread_id: u64
      status: u64

  DmaReport:
    doc: Follows a Head.
    size: 80
    fields:
      task: Task
      context_id: u64
      thread_id: u64
      source_address: u64
      destination_address: u64
      channel_id: u64
      status: u64

  Launch:
    doc: What one unit of a ThreeUnitRecord was running.
    size: 128
    fields:
      task: Task
      pc_start: u64
      para_base: u64
      unused: reserved(80)

  ThreeUnitRecord:
    doc: The form of older chips. A unit overflowed if its status is not 0.
    size: 2048
    fields:
      dha: Launch
      l2: Launch
      core: Launch
      after_launches: reserved(128)
      dha_status: u64
      after_dha: reserved(248)
      l2_status: u64
      after_l2: reserved(248)
      kernel_code: u64
      block_index: u64
      core_status: u64
      after_core: reserved(1000)
