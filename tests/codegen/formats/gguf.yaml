doc: A GGUF file of version 3, as llama.cpp stores a model. Arrays of arrays are left out.
root: File
enums:
  ValueType:
    type: u32
    values: [uint8, int8, uint16, int16, uint32, int32, float32, boolean, string, array, uint64, int64, float64]
  TensorType: {type: u32, open: true, values: {f32: 0, f16: 1, q8_0: 8, bf16: 30}}
structs:
  File:
    size: 24
    fields:
      magic: fourcc = GGUF
      version: u32 = 3
      tensor_count: u64 = count(tensors)
      metadata_count: u64 = count(metadata)
      metadata: repeated Pair
      tensors: repeated Tensor
      gap: {type: align(32), doc: Unless the key general.alignment says otherwise.}
      data: bytes
  Pair:
    fields:
      key: sized(u64) string
      type: ValueType
      value:
        by: type
        one_of:
          uint8: u8 @uint8
          int8: i8 @int8
          uint16: u16 @uint16
          int16: i16 @int16
          uint32: u32 @uint32
          int32: i32 @int32
          float32: f32 @float32
          boolean: bool @boolean
          string: sized(u64) string @string
          array: Array @array
          uint64: u64 @uint64
          int64: i64 @int64
          float64: f64 @float64
  Array:
    fields:
      type: ValueType
      items:
        by: type
        one_of:
          uint8: counted(u64) u8 @uint8
          int8: counted(u64) i8 @int8
          uint16: counted(u64) u16 @uint16
          int16: counted(u64) i16 @int16
          uint32: counted(u64) u32 @uint32
          int32: counted(u64) i32 @int32
          float32: counted(u64) f32 @float32
          boolean: counted(u64) bool @boolean
          string: counted(u64) sized(u64) string @string
          uint64: counted(u64) u64 @uint64
          int64: counted(u64) i64 @int64
          float64: counted(u64) f64 @float64
  Tensor:
    fields:
      name: sized(u64) string
      shape: {type: counted(u32) u64, doc: Innermost first.}
      type: TensorType
      offset: {type: u64, doc: From the start of `data`.}
