doc: >-
  The index of a run: what the heads of its files say, and the statistics of their tensors. The file is a RunIndex,
  followed by the XXH3 hash of those bytes as a little-endian u64.
namespace: datadump::store
imports: [tensor_types.yaml]

constants:
  index_version: {type: u32 = 1, doc: Raised whenever the same dump file would be indexed differently.}

enums:
  FileKind:
    type: u8
    values:
      nano: {value: 0, doc: "A TLV head, then the tensors."}
      classic: {value: 1, doc: "A protobuf head, then the tensors."}
      legacy: {value: 2, doc: "Version 1: a protobuf with the tensors inside."}
      statistics: {value: 3, doc: A CSV file.}
      npy: {value: 4, doc: One NumPy array.}
      tdump: {value: 5, doc: One view of an operand of a PyPTO task.}
      npz: {value: 6, doc: One array of a .npz. This kind and those below are never in an index.}
      torch: {value: 7, doc: One tensor of a file that torch.save wrote.}
      safetensors: {value: 8, doc: One tensor of a safetensors file.}
      raw: {value: 9, doc: "Bare elements, in a .bin file."}
      msprobe: {value: 10, doc: One call that msprobe dumped.}
  Role:
    doc: What a tensor is to its operator.
    type: u8
    values: [input, output, buffer, workspace]
  NumberKind:
    doc: How to read the bits of an extreme.
    type: u8
    values: [absent, signed_integer, unsigned_integer, real]

flatbuffers:
  root: RunIndex
  identifier: DDIX
  structs:
    Stamp:
      doc: An entry is used only while all of this is true of its file.
      fields: {size: u64, inode: u64, modified_ns: i64, changed_ns: i64}
    Statistics:
      fields:
        count: u64
        nans: u64
        negative_infinities: u64
        positive_infinities: u64
        min_bits: u64
        max_bits: u64
        mean: f64
        min_kind: NumberKind
        max_kind: NumberKind
        has_mean: bool
        counts_known: bool
  tables:
    RunIndex:
      fields:
        version: u32
        files: repeated File required
    File:
      fields:
        path: {type: string required, doc: Relative to the indexed directory.}
        intended_name: {type: string, doc: From mapping.csv.}
        stamp: Stamp required
        dumps: repeated Dump required
    Dump:
      doc: One run of one operator.
      fields:
        kind: FileKind
        name: {type: string, doc: Absent if it is the file's.}
        op_type: string
        op_name: string
        task_id: optional u32
        stream_id: optional u32
        time_us: u64
        context_id: optional u32
        thread_id: optional u32
        attributes: {type: repeated string, doc: "Names and values, in turn."}
        tensors: repeated Tensor required
        is_checked_whole:
          type: bool
          doc: Its file was checked for a cut and for its encoding. A statistics file without this is read afresh.
    Tensor:
      fields:
        role: Role
        index: u32
        data_type: DataType
        format: {type: u8, doc: A Format.}
        shape: repeated i64 required
        has_shape: bool
        groups: u32
        original_shape: repeated i64
        original_format: optional u8
        original_name: string
        original_index: u32
        address: u64
        size: u64
        offset: {type: u64, doc: Of its bytes in the file.}
        big_endian: bool
        column_major: bool
        statistics: Statistics
