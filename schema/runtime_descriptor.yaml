doc: The descriptor through which a NOTILING address gives a tensor's place and shape at run time.
namespace: datadump::info
endian: little
root: RuntimeDescriptor

constants:
  max_rank: u32 = 32

structs:
  Dimensions:
    size: 264
    fields:
      rank: i64 in 0..max_rank
      dims: {type: array(max_rank) i64, doc: The first `rank` are used.}

  RuntimeDescriptor:
    size: 1024
    fields:
      data_address: u64
      data_offset: {type: i64, doc: Not acted on.}
      data_type: {type: i64, doc: A DataType. It gives the element size only.}
      shape: Dimensions
      original_shape: Dimensions
      format: {type: i64, doc: Not acted on.}
      sub_format: {type: i64, doc: Not acted on.}
      size: {type: u64, doc: Not acted on; the shape gives the size.}
      spare: reserved(448)
