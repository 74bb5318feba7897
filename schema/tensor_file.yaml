doc: The tensor file ("nano" file) that holds one run of an operator which was loaded as dump info.
namespace: datadump::info
endian: little
imports: [dump_info.yaml]
root: TensorFile

structs:
  TensorFile:
    doc: The operator's name, type and time are in the file's name alone.
    size: 8
    fields:
      head: sized(u64) Head
      payload: {type: bytes, doc: "The bytes of each input, then of each output, without padding."}

  Head:
    doc: The magic comes first here, unlike in a dump info.
    size: 8
    fields:
      magic: u32 = magic
      version: {type: u32, doc: "Written as 0. Other writers have 1, and any value is read."}
      tags: HeadTags

tlvs:
  HeadTags:
    doc: The operator's own lists. A side that is not dumped is left out.
    frame: Tlv
    forwarding: true
    tags:
      inputs: counted(u32) Input @OpTags.inputs
      outputs: counted(u32) Output @OpTags.outputs
