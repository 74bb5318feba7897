doc: Uses every feature of protobuf messages.
root: Parcel
enums:
  Speed: {type: i32, values: {back: -1, slow: 0, fast: 7}}
protobuf:
  Parcel:
    memory_limit: 20000
    reserved: [4, 5]
    fields:
      last: bool @536870911
      label: string @1
      content: bytes @2
      single: Numbers @3
      lists: repeated Lists @6
      note: optional string @7
      weight: optional double @8
      speed: optional Speed @9
      seal: Seal @2047
  Numbers:
    fields: {a: int32 @1, b: int64 @2, c: uint32 @3, d: uint64 @4, e: sint32 @5, f: sint64 @6, g: fixed32 @7,
             h: fixed64 @8, i: sfixed32 @9, j: sfixed64 @10, k: float @11, l: double @12, m: bool @13, n: Speed @16}
  Lists:
    fields: {counts: repeated sint32 @1, flags: repeated bool @2, sizes: repeated float @3, speeds: repeated Speed @4,
             names: repeated string @5, blobs: repeated bytes @6, seals: repeated Seal @7}
  Seal: {fields: {}}
