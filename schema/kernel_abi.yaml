doc: >-
  How the software device calls a kernel: a C function `uint32_t kernel(const DatadumpLaunch *launch)` from a shared
  library, called once for each sub-block of each block. It returns 0 for success.
namespace: datadump::kernel
c_prefix: Datadump
imports: [tensor_types.yaml]

constants:
  trapped: {type: u32 = 0xFFFFFFFF, doc: The result of a kernel that ended at a failed assertion or an exception.}

enums:
  CoreType: {type: u32, values: [vector, cube]}

abi:
  Tensor:
    doc: One input or output. Its elements are contiguous and in row-major order.
    size: 32
    fields:
      data: ptr void
      size: {type: u64, doc: In bytes.}
      shape: ptr const i64
      rank: u32
      data_type: DataType

  Launch:
    doc: Everything that a kernel is given. Valid until the kernel returns.
    size: 120
    fields:
      struct_size: u32 = size(self)
      block_index: u32
      block_count: u32 nonzero
      input_count: u32
      output_count: u32
      inputs: ptr const Tensor
      outputs: ptr const Tensor
      workspace: {type: ptr void, doc: Scratch memory that the blocks share.}
      workspace_size: u64
      tiling_data: {type: ptr const void, doc: The kernel's own parameters.}
      tiling_size: u64
      debug_ring: {type: ptr void, doc: "The block's memory for in-kernel debug records, or null."}
      debug_ring_size: u64
      simt_ring: {type: ptr void, since: 2, doc: "The memory for the debug records of all SIMT threads, or null."}
      simt_ring_size: {type: u64, since: 2}
      core_type: {type: CoreType, since: 2}
      sub_block_index: {type: u32, since: 2}
      sub_block_count: {type: u32, since: 2, doc: How many vector cores share a block. A kernel never sees 0.}
