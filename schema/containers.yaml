doc: The codes and names in the files of PyTorch and of safetensors.
namespace: datadump::store
endian: little
imports: [tensor_types.yaml]
root: SafetensorsFile

enums:
  TorchType:
    doc: The numbers are only ours.
    type: u8
    attributes:
      label: {type: string, doc: "The name of the dtype, after `torch.`."}
      storage: {type: optional string, doc: The class of a storage that has this type.}
      data_type: DataType
    values:
      float32: {value: 0, label: float32, storage: FloatStorage, data_type: float32}
      float64: {value: 1, label: float64, storage: DoubleStorage, data_type: float64}
      float16: {value: 2, label: float16, storage: HalfStorage, data_type: float16}
      bfloat16: {value: 3, label: bfloat16, storage: BFloat16Storage, data_type: bfloat16}
      int64: {value: 4, label: int64, storage: LongStorage, data_type: int64}
      int32: {value: 5, label: int32, storage: IntStorage, data_type: int32}
      int16: {value: 6, label: int16, storage: ShortStorage, data_type: int16}
      int8: {value: 7, label: int8, storage: CharStorage, data_type: int8}
      uint8: {value: 8, label: uint8, storage: ByteStorage, data_type: uint8}
      boolean: {value: 9, label: bool, storage: BoolStorage, data_type: boolean}
      complex64: {value: 10, label: complex64, storage: ComplexFloatStorage, data_type: complex64}
      complex128: {value: 11, label: complex128, storage: ComplexDoubleStorage, data_type: complex128}
      complex32: {value: 12, label: complex32, data_type: complex32}
      uint16: {value: 13, label: uint16, data_type: uint16}
      uint32: {value: 14, label: uint32, data_type: uint32}
      uint64: {value: 15, label: uint64, data_type: uint64}
      float8_e4m3fn: {value: 16, label: float8_e4m3fn, data_type: float8_e4m3fn}
      float8_e5m2: {value: 17, label: float8_e5m2, data_type: float8_e5m2}
      float8_e8m0: {value: 18, label: float8_e8m0fnu, data_type: float8_e8m0}

  SafetensorsType:
    doc: The numbers are only ours.
    type: u8
    attributes:
      label: string
      data_type: DataType
    values:
      float32: {value: 0, label: F32, data_type: float32}
      float64: {value: 1, label: F64, data_type: float64}
      float16: {value: 2, label: F16, data_type: float16}
      bfloat16: {value: 3, label: BF16, data_type: bfloat16}
      int64: {value: 4, label: I64, data_type: int64}
      int32: {value: 5, label: I32, data_type: int32}
      int16: {value: 6, label: I16, data_type: int16}
      int8: {value: 7, label: I8, data_type: int8}
      uint8: {value: 8, label: U8, data_type: uint8}
      boolean: {value: 9, label: BOOL, data_type: boolean}
      complex64: {value: 10, label: C64, data_type: complex64}
      uint16: {value: 11, label: U16, data_type: uint16}
      uint32: {value: 12, label: U32, data_type: uint32}
      uint64: {value: 13, label: U64, data_type: uint64}
      float8_e4m3fn: {value: 14, label: F8_E4M3, data_type: float8_e4m3fn}
      float8_e5m2: {value: 15, label: F8_E5M2, data_type: float8_e5m2}
      float8_e8m0: {value: 16, label: F8_E8M0, data_type: float8_e8m0}

  PickleOpcode:
    doc: Those that a file of tensors can have, in protocols 2 to 5.
    type: u8
    open: true
    values:
      mark: 0x28
      empty_tuple: 0x29
      stop: 0x2E
      binbytes: 0x42
      short_binbytes: 0x43
      binfloat: 0x47
      binint: 0x4A
      binint1: 0x4B
      binint2: 0x4D
      none: 0x4E
      binpersid: 0x51
      reduce: 0x52
      binstring: 0x54
      short_binstring: 0x55
      binunicode: 0x58
      empty_list: 0x5D
      append: 0x61
      build: 0x62
      global: 0x63
      appends: 0x65
      binget: 0x68
      long_binget: 0x6A
      binput: 0x71
      long_binput: 0x72
      setitem: 0x73
      tuple: 0x74
      setitems: 0x75
      empty_dict: 0x7D
      proto: 0x80
      newobj: 0x81
      tuple1: 0x85
      tuple2: 0x86
      tuple3: 0x87
      newtrue: 0x88
      newfalse: 0x89
      long1: 0x8A
      short_binunicode: 0x8C
      empty_set: 0x8F
      additems: 0x90
      stack_global: 0x93
      memoize: 0x94
      frame: 0x95

structs:
  SafetensorsFile:
    size: 8
    fields:
      header: {type: sized(u64) string, doc: "JSON: for each tensor, its dtype, its shape and its range in `data`."}
      data: bytes
