doc: Every wire feature of the language that the product's own schemas leave out.
endian: big
imports: [records.yaml]

enums:
  Shade: {type: u8, values: {dark: 0, light: 2}}
  Level: {type: i16, values: {low: -300, mid: 0, high: 300}}
  Vendor: {type: u32, open: true, values: {acme: 1}}

structs:
  Point: {size: 4, fields: {x: i16, y: i16 in -5..5|100}}

  Scalars:
    size: 50
    fields:
      magic: fourcc = 'fmt '
      kind: fourcc
      flags:
        bits: u16
        msb_first:
          version: 4
          urgent: {width: 1, type: bool}
          shade: {width: 2, type: Shade}
          spare: {width: 3, type: reserved}
          hops: 6
      wide: {bits: u64, lsb_first: {all: 64}}
      level: Level
      vendor: Vendor
      enabled: bool
      always: bool = true
      least: i64
      corners: array(2) Point
      grid: array(2) array(2) u8 in 1..9
      gap: reserved(2)
      trend: i8 = -1
      step: i8
    checks:
      hops_fit_version: version == 0 or hops <= version * 10
      dark_is_calm: shade != dark or urgent == false

  Lists:
    fields:
      total: u8 = size(body) + 2
      digest_length: u16 = size(digest)
      names: counted(u8) sized(u8) string nonempty
      pair: array(2) sized(u16) string
      switches: counted(u16) bool
      body: repeated u16
      pad: align(4)
      digest: Point
      crc: u32 = crc32(names..digest)
      rows: counted(u64) counted(u8) Level
      title: sized(u8) string nonempty
      tail: repeated Point

  Label: {size: 6, fields: {text: cstring(5) nonempty, shade: Shade}}
  Sheet:
    size: 40
    fields:
      rank: i8 = count(extents, corners)
      extents: upto(3) u16 in 1..9
      corners: upto(3) Point
      label_count: u8 in 1..2 = count(labels)
      labels: upto(2) Label
      codes: array(2) cstring(4)
  Caption:
    fields:
      text_offset: {type: u8 = size(slots) + 1, doc: From this field to the text.}
      slots: repeated u16
      text: cstring
      words: counted(u8) cstring nonempty
      lamp_count: u16 = count(lamps)
      lamps: upto(4) bool
      author: cstring(3)

  ShortFrame: {fields: {tag: u8 in 1..200, value: sized(u8) bytes}}
  Strict: {fields: {tags_length: u16 = size(tags), tags: StrictTags, trailer: u8 = 0xEE}}

  PaddedFrame: {fields: {length: u16 = size(value) + 4, tag: i16, value: bytes, pad: align(4)}}
  Limits: {fields: {low: u8, high: u8}, checks: {ordered: low <= high}}
  Ordered: {fields: {entries: sized(u16) OrderedTags}}
  Loose: {fields: {tags: LooseTags}}

  Archive: {fields: {file: sized(u32) RecordFile, origin: Point}}

tlvs:
  StrictTags:
    frame: ShortFrame
    unknown: refuse
    tags:
      closing: u8 @9 last
      mode: Shade @1 required
      opening: Point @2 first
      notes: string @3 many nonempty
      label: string @4
      lamp: bool @5
      legacy: u32 @6 refused
    when:
      mode == light: {label: required nonempty, lamp: refused}
      mode == dark: {notes: required}

  OrderedTags:
    frame: PaddedFrame
    unknown: keep
    tags:
      limits: Limits @-1 required
      points: Point @2 many
      comment: string @3
    when:
      limits.high - limits.low > 100: {comment: required nonempty}

  LooseTags:
    frame: PaddedFrame
    forwarding: true
    tags:
      start: u16 @1 required first
      samples: counted(u8) i32 @2 many required
      inner: Strict @3
      stop: array(0) u8 @4 required last
