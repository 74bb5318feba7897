doc: The fixed start of a NumPy .npy file. The length of a text header follows it, then that header, then the elements.
namespace: datadump::npy
endian: big
root: Preamble

structs:
  Preamble:
    size: 8
    fields:
      signature: {type: u16 = 0x934E, doc: "With the next field: byte 0x93, then NUMPY."}
      signature_end: fourcc = UMPY
      major: {type: u8 in 1..3, doc: The header's length is a little-endian u16 in version 1 and a u32 after that.}
      minor: u8
