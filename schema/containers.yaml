doc: The codes and names in the files of PyTorch and of safetensors.
namespace: datadump::store
endian: little
imports: [tensor_types.yaml]
root: SafetensorsFile

constants:
  torch_legacy_magic:
    text: "119547037146038801333356"
    doc: The number that is the first pickle of a legacy file of PyTorch, as protocols 0 and 1 spell it.
  torch_legacy_magic_low:
    type: u64 = 0xA86A20F9469CFC6C
    doc: Its low eight bytes, which the later protocols hold.

enums:
  TorchType:
    doc: The numbers are only ours.
    type: u8
    attributes:
      label: {type: string, doc: "The name of the dtype, after `torch.`."}
      storage: {type: optional string, doc: The class of a storage that has this type.}
      data_type: DataType
      is_coded: {type: optional bool, doc: An element is not one number of `data_type` as it stands.}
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
      float4_pair: {value: 19, label: float4_e2m1fn_x2, data_type: float4_e2m1, is_coded: true, doc: An element is a byte of two.}
      qint8: {value: 20, label: qint8, storage: QInt8Storage, data_type: int8, is_coded: true}
      quint8: {value: 21, label: quint8, storage: QUInt8Storage, data_type: uint8, is_coded: true}
      qint32: {value: 22, label: qint32, storage: QInt32Storage, data_type: int32, is_coded: true}
      untyped: {value: 23, label: uint8, storage: UntypedStorage, data_type: uint8}

  FnuzType:
    doc: Floats of one byte without infinities, whose only NaN is the code of -0. The numbers are only ours.
    type: u8
    attributes:
      torch_label: string
      safetensors_label: string
      mantissa_bits: u8
      bias: u8
    values:
      e4m3: {value: 0, torch_label: float8_e4m3fnuz, safetensors_label: F8_E4M3FNUZ, mantissa_bits: 3, bias: 8}
      e5m2: {value: 1, torch_label: float8_e5m2fnuz, safetensors_label: F8_E5M2FNUZ, mantissa_bits: 2, bias: 16}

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
      float4_e2m1: {value: 17, label: F4, data_type: float4_e2m1, doc: "The shape counts elements, not bytes."}

  PickleOpcode:
    doc: Those of protocols 0 to 5. One that begins with `text_` has a line of text as its argument.
    type: u8
    open: true
    values:
      mark: 0x28
      empty_tuple: 0x29
      stop: 0x2E
      pop: 0x30
      pop_mark: 0x31
      dup: 0x32
      binbytes: 0x42
      short_binbytes: 0x43
      text_float: 0x46
      binfloat: 0x47
      text_int: 0x49
      binint: 0x4A
      binint1: 0x4B
      text_long: 0x4C
      binint2: 0x4D
      none: 0x4E
      text_persid: 0x50
      binpersid: 0x51
      reduce: 0x52
      text_string: 0x53
      binstring: 0x54
      short_binstring: 0x55
      text_unicode: 0x56
      binunicode: 0x58
      empty_list: 0x5D
      append: 0x61
      build: 0x62
      global: 0x63
      dict: 0x64
      appends: 0x65
      text_get: 0x67
      binget: 0x68
      inst: 0x69
      long_binget: 0x6A
      list: 0x6C
      obj: 0x6F
      text_put: 0x70
      binput: 0x71
      long_binput: 0x72
      setitem: 0x73
      tuple: 0x74
      setitems: 0x75
      empty_dict: 0x7D
      proto: 0x80
      newobj: 0x81
      ext1: 0x82
      ext2: 0x83
      ext4: 0x84
      tuple1: 0x85
      tuple2: 0x86
      tuple3: 0x87
      newtrue: 0x88
      newfalse: 0x89
      long1: 0x8A
      long4: 0x8B
      short_binunicode: 0x8C
      binunicode8: 0x8D
      binbytes8: 0x8E
      empty_set: 0x8F
      additems: 0x90
      frozenset: 0x91
      newobj_ex: 0x92
      stack_global: 0x93
      memoize: 0x94
      frame: 0x95
      bytearray8: 0x96
      next_buffer: 0x97
      readonly_buffer: 0x98

structs:
  SafetensorsFile:
    size: 8
    fields:
      header: {type: sized(u64) string, doc: "JSON: for each tensor, its dtype, its shape and its range in `data`."}
      data: bytes
