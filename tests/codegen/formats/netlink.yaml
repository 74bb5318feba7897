doc: A routing netlink message about a link, on a little-endian host. Two flags stand beside each attribute's tag.
root: Message
enums:
  Kind: {type: u16, values: {done: 3, new_link: 16, delete_link: 17}}
structs:
  Message:
    size: 16
    fields:
      length: u32 = size(body) + 16
      kind: Kind
      flags: u16
      sequence: u32
      port: u32
      body: {by: kind, one_of: {link: Link @new_link|delete_link, result: i32 @done}}
  Attribute:
    fields:
      length: u16 = size(value) + 4
      type: {bits: u16, lsb_first: {tag: 14, big_endian: {width: 1, type: bool}, nested: {width: 1, type: bool}}}
      value: bytes
      pad: align(4)
  Link:
    size: 16
    fields: {family: u8, spare: reserved(1), device: u16, index: i32, flags: u32, change: u32, attributes: LinkTags}
  LinkInfo: {fields: {attributes: InfoTags}}
  Vlan: {fields: {attributes: VlanTags}}
tlvs:
  LinkTags:
    frame: Attribute
    unknown: keep
    tags: {address: bytes @1, name: cstring @3, mtu: u32 @4, info: {type: LinkInfo @18, flags: {nested: true}}}
  InfoTags:
    frame: Attribute
    tags: {kind: cstring @1 required, vlan: {type: Vlan @2, flags: {nested: true}}}
  VlanTags:
    frame: Attribute
    tags: {id: u16 in 0..4095 @1, protocol: {type: array(2) u8 @5, flags: {big_endian: true}}}
