doc: >-
  How the software device calls a kernel: a C function `uint32_t kernel(const DatadumpLaunch *launch)` from a shared
  library, called once for each block. It returns 0 for success.
namespace: datadump::kernel
c_prefix: Datadump
imports: [tensor_types.yaml]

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
    size: 88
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
