doc: >-
  The head of a PyPTO `.tdump` file, in its four layouts. The elements of one view follow it, packed, to the end of the
  file. The first four bytes tell the layouts apart.
namespace: datadump::tdump
imports: [tensor_types.yaml]
root: Head

constants:
  size_a: u32 = 200
  size_b: u32 = 784
  size_c: u32 = 808
  size_d: u16 = 816
  version: u8 = 1
  op_bits: {type: u32 = 16, doc: "A task id is the function's id, then this many bits for the operation's index."}
  old_op_bits: {type: u32 = 20, doc: The same before April 2026.}

enums:
  ElementType:
    doc: PyPTO's own numbers, which are not those of CANN. Before April 2026, 17 and 18 were the other way round.
    type: i32
    attributes:
      label: {type: string, doc: The name in a file's name.}
      data_type: DataType
      bits: {type: u8, doc: The width of what the extents count.}
    values:
      int4: {value: 0, label: int4, data_type: int4, bits: 4}
      int8: {value: 1, label: int8_t, data_type: int8, bits: 8}
      int16: {value: 2, label: int16_t, data_type: int16, bits: 16}
      int32: {value: 3, label: int32_t, data_type: int32, bits: 32}
      int64: {value: 4, label: int64_t, data_type: int64, bits: 64}
      fp8: {value: 5, label: float8_t, data_type: float8_e4m3fn, bits: 8}
      fp16: {value: 6, label: half, data_type: float16, bits: 16}
      fp32: {value: 7, label: float, data_type: float32, bits: 32}
      bf16: {value: 8, label: bfloat16_t, data_type: bfloat16, bits: 16}
      hf4: {value: 9, label: hfloat4, data_type: hifloat4, bits: 4}
      hf8: {value: 10, label: hifloat8_t, data_type: hifloat8, bits: 8}
      uint8: {value: 11, label: uint8_t, data_type: uint8, bits: 8}
      uint16: {value: 12, label: uint16_t, data_type: uint16, bits: 16}
      uint32: {value: 13, label: uint32_t, data_type: uint32, bits: 32}
      uint64: {value: 14, label: uint64_t, data_type: uint64, bits: 64}
      boolean: {value: 15, label: bool, data_type: boolean, bits: 8}
      fp64: {value: 16, label: double, data_type: float64, bits: 64}
      fp8_e4m3: {value: 17, label: float8_e4m3_t, data_type: float8_e4m3fn, bits: 8}
      fp8_e5m2: {value: 18, label: float8_e5m2_t, data_type: float8_e5m2, bits: 8}
      fp8_e8m0: {value: 19, label: float8_e8m0_t, data_type: float8_e8m0, bits: 8}
      fp4_e2m1_pair: {value: 20, label: float4_e2m1x2_t, data_type: float4_e2m1, bits: 8}
      fp4_e1m2_pair: {value: 21, label: float4_e1m2x2_t, data_type: float4_e1m2, bits: 8}
      fp4_e2m1: {value: 22, label: float4_e2m1x2_t, data_type: float4_e2m1, bits: 4}
      fp4_e1m2: {value: 23, label: float4_e1m2x2_t, data_type: float4_e1m2, bits: 4}

structs:
  Origin:
    doc: Whose operand it is.
    size: 24
    fields:
      function: {type: u32, doc: The instance of the root function.}
      task: u32
      call_magic: {type: u32, doc: The id of the call operation.}
      core: i32
      type: ElementType
      raw_magic: {type: i32, doc: The id of the raw tensor.}

  Stamp:
    size: 40
    fields:
      started: i64
      ended: i64
      root_hash: u64
      function_hash: u64
      time: {type: u64, doc: Monotonic nanoseconds. The inputs of a task share one value and its outputs another.}

  OldWindow:
    doc: A Window of rank 5 at most.
    size: 172
    fields:
      rank: i32 = count(shape, offset, raw_shape)
      stamp: Stamp
      shape: upto(5) i64 in 0..max(i64)
      offset: upto(5) i64 in 0..max(i64)
      raw_shape: upto(5) i64 in 0..max(i64)
      address: u64

  Window:
    doc: Where the view lies in its raw tensor, which is dense and row-major. An edge tile may reach past it.
    size: 196
    fields:
      rank: i32 = count(shape, offset, raw_shape)
      stamp: Stamp
      shape: upto(6) i64 in 0..max(i64)
      offset: upto(6) i64 in 0..max(i64)
      raw_shape: upto(6) i64 in 0..max(i64)
      address: {type: u64, doc: Of the raw tensor.}

  LoopVariable:
    size: 72
    fields:
      name: cstring(64)
      expression: i32
      value: i32

  Loops:
    size: 584
    fields:
      count: u64 = count(variables)
      variables: upto(8) LoopVariable

  HeadA:
    doc: From February 2026.
    size: 200
    fields:
      head_size: u32 = size_a
      origin: Origin
      window: OldWindow

  HeadB:
    doc: From May 2026.
    size: 784
    fields:
      head_size: u32 = size_b
      origin: Origin
      window: OldWindow
      loops: Loops

  HeadC:
    doc: From June 2026.
    size: 808
    fields:
      head_size: u32 = size_c
      origin: Origin
      window: Window
      loops: Loops

  Head:
    doc: Layout D, from July 2026. It is the one that we write.
    size: 816
    fields:
      version: u8 = version
      spare: reserved(1)
      head_size: u16 = size_d
      spare_2: reserved(4)
      operation: {type: u32, doc: Its index in the function.}
      origin: Origin
      window: Window
      loops: Loops
