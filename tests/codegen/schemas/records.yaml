doc: A little-endian file of aligned records, and a small C interface to it.
endian: little
enums:
  Status: {type: u32, values: [ok, invalid_param, no_memory]}
structs:
  RecordFile: {size: 8, fields: {magic: fourcc = DDMP, version: u32 = 1, records: repeated Record}}
  Record: {size: 16, fields: {kind: u32, meta_size: u32 = size(meta), data_size: u64 = size(data), meta: bytes,
           gap: align(64), data: bytes, tail: align(8)}}
mappings:
  to_errno: {from: Status, to: i32, include: cerrno, cases: {ok: 0, invalid_param: EINVAL, no_memory: ENOMEM}}
abi:
  Request:
    size: {lp64: 32, ilp32: 20}
    fields: {struct_size: u32 = size(self), device_id: u32, queue_id: u32, records: ptr const void nonnull,
             length: u32 nonzero}
  Api:
    fields:
      struct_size: u32 = size(self)
      closed: {args: {stream: ptr void}}
      submit: {args: {request: ptr const Request}, returns: Status, since: 2}
