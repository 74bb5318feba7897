doc: An entry of an NVMe I/O submission queue. The opcode says what its last six words mean.
root: Command
enums:
  Opcode: {type: u8, open: true, values: {flush: 0, write: 1, read: 2, dataset_management: 9}}
  Transfer: {type: u8, values: [prp, sgl_buffer, sgl_segment]}
structs:
  Command:
    size: 64
    fields:
      first_word:
        bits: u32
        lsb_first:
          opcode: {width: 8, type: Opcode}
          fuse: 2 in 0..2
          spare: {width: 4, type: reserved}
          transfer: {width: 2, type: Transfer}
          command_id: 16
      namespace_id: u32
      spare: reserved(8)
      metadata: u64
      data: {by: transfer, one_of: {pages: array(2) u64 @prp, segment: SglDescriptor otherwise}}
      arguments:
        by: opcode
        one_of:
          io: ReadWrite @write|read
          dataset: DatasetManagement @dataset_management
          words: array(6) u32 otherwise
  SglDescriptor:
    fields: {address: u64, length: u32, spare: reserved(3), identifier: {bits: u8, lsb_first: {subtype: 4, type: 4}}}
  ReadWrite:
    fields:
      first_block: u64
      control:
        bits: u32
        lsb_first:
          last_block_index: 16
          spare: {width: 10, type: reserved}
          protection: 4
          force_unit_access: {width: 1, type: bool}
          limited_retry: {width: 1, type: bool}
      hints: u32
      reference_tag: u32
      application_tag: u16
      application_mask: u16
  DatasetManagement:
    fields:
      last_range_index: u8
      spare: reserved(3)
      attributes:
        bits: u32
        lsb_first:
          for_read: {width: 1, type: bool}
          for_write: {width: 1, type: bool}
          deallocate: {width: 1, type: bool}
          spare: {width: 29, type: reserved}
      rest: reserved(16)
