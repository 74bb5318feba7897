doc: An LLDP data unit. Seven bits of tag and nine of length share a word.
endian: big
root: DataUnit
structs:
  Tlv: {fields: {head: {bits: u16, msb_first: {tag: 7, length: 9 = size(value)}}, value: bytes}}
  DataUnit: {fields: {entries: Entries}}
  Chassis:
    fields: {subtype: u8 in 1..7, id: {by: subtype, one_of: {mac: array(6) u8 @4, name: string nonempty otherwise}}}
  Port:
    fields: {subtype: u8 in 1..7, id: {by: subtype, one_of: {mac: array(6) u8 @3, name: string nonempty otherwise}}}
  Management:
    fields:
      address_size: u8 = size(address) + 1
      family: u8
      address: {by: family, one_of: {ipv4: array(4) u8 @1, ipv6: array(16) u8 @2, other: bytes otherwise}}
      numbering: u8 in 1..3
      interface: u32
      object_id: sized(u8) bytes
  Extension: {fields: {head: {bits: u32, msb_first: {organisation: 24, subtype: 8}}, information: bytes}}
tlvs:
  Entries:
    frame: Tlv
    unknown: keep
    tags:
      chassis: Chassis @1 required first
      port: Port @2 required
      seconds_to_live: u16 @3 required
      system_name: string @5
      management: Management @8 many
      extension: Extension @127 many
      end: array(0) u8 @0 last
