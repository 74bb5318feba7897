doc: A little-endian pcapng file of one section. Each block has its length at both ends.
root: File
structs:
  File: {fields: {blocks: Blocks}}
  Block: {fields: {tag: u32, length: u32 = size(value) + 12, value: bytes, length_again: u32 = copy(length)}}
  Option: {fields: {tag: u16, length: u16 = size(value), value: bytes, pad: align(4)}}
  Section:
    fields: {byte_order: u32 = 0x1A2B3C4D, major: u16 = 1, minor: u16, length: i64, options: SectionOptions}
  Interface: {fields: {link_type: u16, spare: reserved(2), snap_length: u32, options: InterfaceOptions}}
  Packet:
    fields:
      interface: u32
      time_high: u32
      time_low: u32
      captured_length: u32 = size(data)
      original_length: u32
      data: bytes
      pad: align(4)
      options: PacketOptions
tlvs:
  Blocks:
    frame: Block
    unknown: keep
    tags: {section: Section @0x0A0D0D0A required first, interface: Interface @1 many, packet: Packet @6 many}
  SectionOptions:
    frame: Option
    unknown: keep
    tags: {comments: string @1 many, hardware: string @2, os: string @3, program: string @4, end: array(0) u8 @0 last}
  InterfaceOptions:
    frame: Option
    tags: {name: string @2, resolution: u8 @9, end: array(0) u8 @0 last}
  PacketOptions:
    frame: Option
    tags: {comments: string @1 many, flags: u32 @2, end: array(0) u8 @0 last}
