doc: The data types and formats of tensors, as CANN's graph engine (GE) numbers them.
namespace: datadump

enums:
  Encoding:
    doc: How the bits of an element give its value.
    type: u8
    values:
      unsigned_integer: 0
      signed_integer: {value: 1, doc: Two's complement.}
      ieee_float: {value: 2, doc: "Sign, exponent, mantissa. The largest exponent holds the infinities and NaNs."}
      nan_only_float: {value: 3, doc: "The same, but only all ones after the sign is special: NaN."}
      finite_float: {value: 4, doc: "The same, but every code is a number."}
      power_of_two: {value: 5, doc: "An exponent alone, without sign or zero. All ones is NaN."}
      hifloat: {value: 6, doc: A prefix code says how wide the exponent is.}

  DataType:
    doc: The type of a tensor's elements.
    type: i32
    open: true
    attributes:
      label: {type: string, doc: The name in a statistics file.}
      dump_code: {type: i32, doc: Its number in protobuf messages and in the head of a classic dump file.}
      bits: {type: optional u16, doc: The width of one element.}
      encoding: {type: optional Encoding, doc: Absent unless both the values and their packing are established.}
      exponent_bits: optional u8
      bias: optional u16
      numpy: {type: optional string, doc: "NumPy's kind and byte count, as in the header of a .npy file."}
      made_of:
        type: optional string
        doc: "For a type without an encoding: the NumPy type of the one or two numbers that an element holds."
    values:
      float32: {value: 0, label: DT_FLOAT, dump_code: 1, bits: 32, encoding: ieee_float,
                exponent_bits: 8, bias: 127, numpy: f4}
      float16: {value: 1, label: DT_FLOAT16, dump_code: 2, bits: 16, encoding: ieee_float,
                exponent_bits: 5, bias: 15, numpy: f2}
      int8: {value: 2, label: DT_INT8, dump_code: 3, bits: 8, encoding: signed_integer, numpy: i1}
      int32: {value: 3, label: DT_INT32, dump_code: 7, bits: 32, encoding: signed_integer, numpy: i4}
      uint8: {value: 4, label: DT_UINT8, dump_code: 4, bits: 8, encoding: unsigned_integer, numpy: u1}
      int16: {value: 6, label: DT_INT16, dump_code: 5, bits: 16, encoding: signed_integer, numpy: i2}
      uint16: {value: 7, label: DT_UINT16, dump_code: 6, bits: 16, encoding: unsigned_integer, numpy: u2}
      uint32: {value: 8, label: DT_UINT32, dump_code: 9, bits: 32, encoding: unsigned_integer, numpy: u4}
      int64: {value: 9, label: DT_INT64, dump_code: 8, bits: 64, encoding: signed_integer, numpy: i8}
      uint64: {value: 10, label: DT_UINT64, dump_code: 10, bits: 64, encoding: unsigned_integer, numpy: u8}
      float64: {value: 11, label: DT_DOUBLE, dump_code: 12, bits: 64, encoding: ieee_float,
                exponent_bits: 11, bias: 1023, numpy: f8}
      boolean: {value: 12, label: DT_BOOL, dump_code: 11, bits: 8, encoding: unsigned_integer, numpy: b1}
      string: {value: 13, label: DT_STRING, dump_code: 13}
      dual_sub_int8: {value: 14, label: DT_DUAL_SUB_INT8, dump_code: 14, bits: 8, made_of: i1}
      dual_sub_uint8: {value: 15, label: DT_DUAL_SUB_UINT8, dump_code: 15, bits: 8, made_of: u1}
      complex64: {value: 16, label: DT_COMPLEX64, dump_code: 16, bits: 64, numpy: c8, made_of: f4}
      complex128: {value: 17, label: DT_COMPLEX128, dump_code: 17, bits: 128, numpy: c16, made_of: f8}
      qint8: {value: 18, label: DT_QINT8, dump_code: 18, bits: 8, made_of: i1}
      qint16: {value: 19, label: DT_QINT16, dump_code: 19, bits: 16, made_of: i2}
      qint32: {value: 20, label: DT_QINT32, dump_code: 20, bits: 32, made_of: i4}
      quint8: {value: 21, label: DT_QUINT8, dump_code: 21, bits: 8, made_of: u1}
      quint16: {value: 22, label: DT_QUINT16, dump_code: 22, bits: 16, made_of: u2}
      resource: {value: 23, label: DT_RESOURCE, dump_code: 23, bits: 64, made_of: i8}
      string_ref: {value: 24, label: DT_STRING_REF, dump_code: 24}
      dual: {value: 25, label: DT_DUAL, dump_code: 25, bits: 40}
      variant: {value: 26, label: DT_VARIANT, dump_code: 26, bits: 64}
      bfloat16: {value: 27, label: DT_BF16, dump_code: 27, bits: 16, encoding: ieee_float,
                 exponent_bits: 8, bias: 127}
      undefined: {value: 28, label: DT_UNDEFINED, dump_code: 0}
      int4: {value: 29, label: DT_INT4, dump_code: 28, bits: 4, encoding: signed_integer}
      uint1: {value: 30, label: DT_UINT1, dump_code: 29, bits: 1, encoding: unsigned_integer}
      int2: {value: 31, label: DT_INT2, dump_code: 30, bits: 2}
      uint2: {value: 32, label: DT_UINT2, dump_code: 31, bits: 2}
      complex32: {value: 33, label: DT_COMPLEX32, dump_code: 32, bits: 32, made_of: f2}
      hifloat8: {value: 34, label: DT_HIFLOAT8, dump_code: 33, bits: 8, encoding: hifloat}
      float8_e5m2: {value: 35, label: DT_FLOAT8_E5M2, dump_code: 34, bits: 8, encoding: ieee_float,
                    exponent_bits: 5, bias: 15}
      float8_e4m3fn: {value: 36, label: DT_FLOAT8_E4M3FN, dump_code: 35, bits: 8, encoding: nan_only_float,
                      exponent_bits: 4, bias: 7}
      float8_e8m0: {value: 37, label: DT_FLOAT8_E8M0, dump_code: 36, bits: 8, encoding: power_of_two,
                    exponent_bits: 8, bias: 127}
      float6_e3m2: {value: 38, label: DT_FLOAT6_E3M2, dump_code: 37, bits: 6}
      float6_e2m3: {value: 39, label: DT_FLOAT6_E2M3, dump_code: 38, bits: 6}
      float4_e2m1: {value: 40, label: DT_FLOAT4_E2M1, dump_code: 39, bits: 4, encoding: finite_float,
                    exponent_bits: 2, bias: 1}
      float4_e1m2: {value: 41, label: DT_FLOAT4_E1M2, dump_code: 40, bits: 4, encoding: finite_float,
                    exponent_bits: 1, bias: 1}
      hifloat4: {value: 42, label: DT_HIFLOAT4, dump_code: 41, bits: 4}
      hifloat4_scale: {value: 43, label: DT_HIFLOAT4_SCALE, dump_code: 42}

  Format:
    doc: The order in which a tensor's elements are stored.
    type: u8
    open: true
    attributes:
      label: {type: string, doc: The name in a statistics file.}
    values:
      nchw: {value: 0, label: NCHW}
      nhwc: {value: 1, label: NHWC}
      nd: {value: 2, label: ND}
      nc1hwc0: {value: 3, label: NC1HWC0}
      fractal_z: {value: 4, label: FRACTAL_Z}
      nc1c0hwpad: {value: 5, label: NC1C0HWPAD}
      nhwc1c0: {value: 6, label: NHWC1C0}
      fsr_nchw: {value: 7, label: FSR_NCHW}
      fractal_deconv: {value: 8, label: FRACTAL_DECONV}
      c1hwnc0: {value: 9, label: C1HWNC0}
      fractal_deconv_transpose: {value: 10, label: FRACTAL_DECONV_TRANSPOSE}
      fractal_deconv_sp_stride_trans: {value: 11, label: FRACTAL_DECONV_SP_STRIDE_TRANS}
      nc1hwc0_c04: {value: 12, label: NC1HWC0_C04}
      fractal_z_c04: {value: 13, label: FRACTAL_Z_C04}
      chwn: {value: 14, label: CHWN}
      fractal_deconv_sp_stride8_trans: {value: 15, label: FRACTAL_DECONV_SP_STRIDE8_TRANS}
      hwcn: {value: 16, label: HWCN}
      nc1khkwhwc0: {value: 17, label: NC1KHKWHWC0}
      bn_weight: {value: 18, label: BN_WEIGHT}
      filter_hwck: {value: 19, label: FILTER_HWCK}
      hashtable_lookup_lookups: {value: 20, label: HASHTABLE_LOOKUP_LOOKUPS}
      hashtable_lookup_keys: {value: 21, label: HASHTABLE_LOOKUP_KEYS}
      hashtable_lookup_value: {value: 22, label: HASHTABLE_LOOKUP_VALUE}
      hashtable_lookup_output: {value: 23, label: HASHTABLE_LOOKUP_OUTPUT}
      hashtable_lookup_hits: {value: 24, label: HASHTABLE_LOOKUP_HITS}
      c1hwncoc0: {value: 25, label: C1HWNCoC0}
      md: {value: 26, label: MD}
      ndhwc: {value: 27, label: NDHWC}
      fractal_zz: {value: 28, label: FRACTAL_ZZ}
      fractal_nz: {value: 29, label: FRACTAL_NZ}
      ncdhw: {value: 30, label: NCDHW}
      dhwcn: {value: 31, label: DHWCN}
      ndc1hwc0: {value: 32, label: NDC1HWC0}
      fractal_z_3d: {value: 33, label: FRACTAL_Z_3D}
      cn: {value: 34, label: CN}
      nc: {value: 35, label: NC}
      dhwnc: {value: 36, label: DHWNC}
      fractal_z_3d_transpose: {value: 37, label: FRACTAL_Z_3D_TRANSPOSE}
      fractal_zn_lstm: {value: 38, label: FRACTAL_ZN_LSTM}
      fractal_z_g: {value: 39, label: FRACTAL_Z_G}
      reserved: {value: 40, label: RESERVED}
      all: {value: 41, label: ALL}
      null: {value: 42, label: NULL}
      nd_rnn_bias: {value: 43, label: ND_RNN_BIAS}
      fractal_zn_rnn: {value: 44, label: FRACTAL_ZN_RNN}
      nyuv: {value: 45, label: NYUV}
      nyuv_a: {value: 46, label: NYUV_A}
      ncl: {value: 47, label: NCL}
      fractal_z_wino: {value: 48, label: FRACTAL_Z_WINO}
      c1hwc0: {value: 49, label: C1HWC0}
      fractal_nz_c0_16: {value: 50, label: FRACTAL_NZ_C0_16}
      fractal_nz_c0_32: {value: 51, label: FRACTAL_NZ_C0_32}
      fractal_nz_c0_2: {value: 52, label: FRACTAL_NZ_C0_2}
      fractal_nz_c0_4: {value: 53, label: FRACTAL_NZ_C0_4}
      fractal_nz_c0_8: {value: 54, label: FRACTAL_NZ_C0_8}

structs:
  PackedFormat:
    doc: The 32-bit format of a tensor descriptor.
    size: 4
    fields:
      word:
        bits: u32
        lsb_first:
          primary: {width: 8, type: Format}
          sub_format: {width: 16, doc: The group count of FRACTAL_Z.}
          c0_code: {width: 4, doc: "0 if unset; else C0 is 2 to the power of one less than this."}
          high_bits: {width: 4, doc: Not assigned. Kept so that a descriptor re-encodes as it came.}
