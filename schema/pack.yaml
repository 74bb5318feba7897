doc: >-
  A pack holds many dump files in one that only grows. It is a FileHead, and then records. A record is a RecordFrame, an
  FileEntry, and the bytes of those of the entry's parts that the pack did not have yet. All hashes are XXH3.
namespace: datadump::pack
endian: little
root: FileHead

constants:
  version: u32 = 2
  oldest_version: {type: u32 = 1, doc: "It has no pieces, no strides and no parts that are left out."}
  suffix: {text: .ddpack}
  frame_magic: {type: u32 = 0xD5524444, doc: "After damage, a reader looks for this."}
  max_entry_size: u32 = 0x2000000
  max_pieced_size: {type: u64 = 0x400000000, doc: Of a part that is in pieces.}

enums:
  Content:
    type: i32
    values:
      bytes: {value: 0, doc: "The file is the head, and then the bytes of each part."}
      statistics: {value: 1, doc: The file is a CSV with a row for each part.}
      end: {value: 2, doc: "No file. The writer had nothing more to write, so a pack that ends here is whole."}
  PartKind:
    type: i32
    values:
      output: 0
      input: 1
      buffer: 2
      workspace: 3
      rest: {value: 4, doc: Bytes that the head does not describe.}
  Column:
    type: i32
    values: [max, min, mean, nans, negative_infinities, positive_infinities, l2_norm]

structs:
  FileHead:
    doc: It has this layout in every version.
    size: 12
    fields:
      magic: fourcc = DDPK
      version: u32
      check: u32 = crc32(magic..version)

  RecordFrame:
    doc: >-
      Both hashes have the frame's offset in the file as their seed. So a tensor that holds a copy of a record is never
      taken for one.
    size: 20
    fields:
      magic: u32 = frame_magic
      entry_size: u32 in 0..max_entry_size
      size_hash: {type: u32, doc: The low half of the 64-bit hash of `entry_size`.}
      entry_hash: u64

  Piece:
    doc: Some bytes of the pack, once or several times in a row.
    size: 20
    fields:
      offset: u64
      size: u64
      count: u32

protobuf:
  FileEntry:
    doc: One file of a dump.
    fields:
      content: Content @1
      step: {type: optional uint64 @2, doc: The file lies in the directory of this name. Without one it lies beside the pack.}
      name: bytes @3
      mapped_name: {type: bytes @4, doc: "What mapping.csv says for it, if the file was packed from a tree."}
      head: {type: bytes @5, doc: "For statistics, the lines above the header."}
      parts: repeated Part @6
      selection: {type: Selection @7, doc: Absent for the standard columns.}
      stored_size: {type: optional fixed64 @8, doc: How many bytes of parts follow the entry.}

  Selection:
    fields:
      columns: repeated Column @1

  Part:
    doc: >-
      A tensor, or other bytes of a file. Where there is a head, that describes the tensor, and what is said here only
      lets a scan skip it.
    fields:
      kind: PartKind @1
      index: uint64 @2
      size: uint64 @3
      data_type: {type: int32 @4, doc: A DataType.}
      format: {type: uint32 @5, doc: A Format.}
      shape: repeated int64 @6
      has_address: {type: bool @7, doc: "A reader can tell who wrote it: by an address, or because the file says so."}
      statistics: Summary @8
      hash_low: {type: optional fixed64 @9, doc: Of the 128-bit hash of its bytes.}
      hash_high: optional fixed64 @10
      offset: {type: optional fixed64 @11, doc: "Of its bytes in the pack: behind this entry, or behind an earlier one."}
      pieces: {type: optional fixed32 @12, doc: "If it is more than 0, `offset` has so many Pieces, which make up its bytes."}
      strides: {type: repeated int64 @13, doc: "In elements, if its bytes are not in row-major order. It then has a `shape`."}
      is_left_out: {type: bool @14, doc: The pack has only its statistics and its hash.}

  Summary:
    doc: An extreme is the bits of a double or, for an integer type, of a 64-bit integer of the same sign.
    fields:
      count: uint64 @1
      nans: uint64 @2
      negative_infinities: uint64 @3
      positive_infinities: uint64 @4
      min: optional fixed64 @5
      max: optional fixed64 @6
      mean: optional double @7
      l2_norm: optional double @8
