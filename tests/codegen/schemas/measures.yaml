doc: Counts apart from their lists, lengths in units, and signed bit fields.
endian: big
structs:
  Point: {fields: {x: i8, y: u8 in 0..99}}
  Table:
    fields:
      rows: i16 = count(names, points, marks)
      word: {bits: u8, lsb_first: {count: 5 = count(codes), flags: 3}}
      tail_count: u64 in 1..9 = count(tail)
      tail_size: u8 = size(tail)
      names: repeated sized(u8) string
      points: repeated Point
      marks: upto(3) u8
      codes: repeated u32
      tail: repeated cstring
      end: u8
  Shelf: {fields: {tables: counted(u8) Table}}

  Packet:
    doc: As IPv4 has its options.
    fields:
      word: {bits: u8, msb_first: {version: 4 = 4, words: 4 = size(options) / 4 + 5}}
      pairs: u64 = size(points) / 2
      kind: u8
      body_words: u16 = size(body) / 4
      options: bytes
      points: repeated Point
      body: {by: kind, one_of: {number: u32 @0, text: cstring @1, note: Note @2, shorts: repeated u16 otherwise}}
  Note: {fields: {level: u8, text: string}}
  Option:
    doc: As IPv6 neighbour discovery has its own.
    fields: {tag: u8, length: u8 = (size(value) + 2) / 8, value: bytes}
  Advert: {fields: {options: Options}}
  Word: {fields: {tag: u16, length: u16 = size(value) / 4, value: bytes}}
  Words: {fields: {tags: WordTags}}

  Jump:
    fields:
      word:
        bits: u32
        lsb_first:
          offset: {width: 12, type: i16}
          step: {width: 5, type: i32 in -3..9}
          sign: {width: 1, type: i8}
          fixed: {width: 3, type: i8 = -2}
          mode: {width: 3, type: i8}
          wide: {width: 8, type: u32}
      whole: {bits: u64, msb_first: {target: {width: 64, type: i64}}}
      scale: f32
      operand: {by: mode, one_of: {back: u8 @-4..-1, on: i8 @0..2}}
    checks: {moves: offset + step != 0}
tlvs:
  Options:
    frame: Option
    tags: {address: array(6) u8 @1, name: string @2 many, note: Note @3}
  WordTags:
    frame: Word
    tags: {number: u32 @1 required, text: string @2}
