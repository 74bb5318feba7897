doc: Unions, floats, rules on bit fields and flags of frames, in the forms that real formats leave out.
endian: big
imports: [features.yaml, records.yaml]

structs:
  Head: {fields: {shade: Shade, rank: i8}}

  Reading:
    fields:
      head: Head
      word:
        bits: u16
        msb_first:
          version: 3 = 5
          sealed: {width: 1, type: bool = true}
          level: 4 in 1..3|9
          used: 2 = count(weights)
          note_size: 6 = size(note) + 1
      value:
        by: head.rank
        one_of:
          single: f32 @-1
          wide: f64 @-128..-2
          pair: array(2) sized(u8) string @0
          grid: counted(u8) array(2) f32 @1|5..7
          digit: u8 in 0..9 @2
          other_digit: u8 in 0..9 @3
          nothing: array(0) u8 @4
      weights: upto(3) f32
      note: string
      lamp: {by: head.shade, one_of: {off: u16 @dark, colour: Point @light}}
      late: {bits: u8, lsb_first: {shade: {width: 2, type: Shade}, rest: 6 in 2..63}}
      rank_again: u8
      big: u64
      small: i32
    checks:
      product: big * small - 5 < 100000 * 100000 + level or rank_again >= 0 and small == 7
      unsigned_sum: big - 0 != 9

  # Its tag follows its value, and a whole field is a flag.
  LateFrame:
    fields: {value: sized(u8) bytes, tag: i8, priority: u8 in 0..7, check: u32 = crc32(value..priority)}
  Journal:
    fields:
      size: u16 = size(entries)
      entries: JournalTags
      size_again: u16 = copy(size)
  Log: {fields: {entries: LogTags}}

tlvs:
  JournalTags:
    frame: LateFrame
    unknown: keep
    reserved: [4]
    tags:
      reading: {type: Reading @1, flags: {priority: 7}}
      tables: counted(u8) counted(u8) f64 @-3 many
  LogTags:
    frame: ShortFrame
    unknown: refuse
    reserved: [2]
    tags: {status: Status @1 required, rows: repeated array(2) Level @3 many, title: sized(u8) cstring @4}
    when:
      status != ok: {title: nonempty}
