doc: The chunk structure of a PNG file. The pixels stay compressed.
endian: big
enums:
  Colour: {type: u8, values: {grey: 0, rgb: 2, indexed: 3, grey_alpha: 4, rgba: 6}}
structs:
  Png: {fields: {signature: u64 = 0x89504E470D0A1A0A, chunks: Chunks}}
  Chunk: {fields: {length: u32 = size(value), tag: fourcc, value: bytes, crc: u32 = crc32(tag..value)}}
  Header: {size: 13, fields: {width: u32 in 1..0x7FFFFFFF, height: u32 in 1..0x7FFFFFFF, depth: u8 in 1|2|4|8|16,
           colour: Colour, compression: u8 = 0, filter: u8 = 0, interlace: u8 in 0..1}}
tlvs:
  Chunks:
    frame: Chunk
    unknown: keep
    tags: {header: Header @IHDR required first, palette: repeated array(3) u8 @PLTE, gamma: u32 @gAMA,
           data: bytes @IDAT required many, end: array(0) u8 @IEND required last}
    when: {header.colour == indexed: {palette: required}}
