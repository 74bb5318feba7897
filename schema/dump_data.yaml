doc: >
  A classic dump file and its head. A version-1 file is a DumpData alone, with the bytes in its `data` fields.
namespace: datadump::dump_data
root: DumpData

constants:
  version: {text: "2.0", doc: The version of a head that the bytes follow.}
  call_attribute: {text: datadump.call, doc: "Its value is a CallKind. With it, a dump declares all of its producers."}
  source_attribute: {text: datadump.source, doc: "The user's line that made the call, as `file:line: code`."}
  producers_attribute:
    text: datadump.producers
    doc: >-
      For each input that an operator wrote, `input.<index>=<task>.<output>:<Reading>`, with spaces between. The task of an
      earlier step is `<step>/<task>`.
  function_attribute: {text: datadump.function, doc: "What the framework calls the overload, such as `aten::add.Tensor`."}
  lowered_attribute:
    text: datadump.lowered
    doc: "With any value: the device may round float32 operands about as float16 does, as TF32 and HF32 do."
  unseen_attribute:
    text: datadump.unseen
    doc: "With any value: kernels that no dump has have run since the call before, such as compiled ones."
  tokens_attribute:
    text: datadump.tokens
    doc: >-
      The tokens that the model has been called with since the call before. Each is `<id>`, or `<id>@<position>`, with spaces
      between them and `;` between the rows of a batch. Padding is left out.
  argument_attribute:
    text: datadump.argument.
    doc: >-
      With an argument's name behind it: its value, as JSON. A tensor is `"input.<index>"`, or `"output.<index>"` if it is only written.
      A string that begins with `torch.` stands for a type, a device or an object, and says nothing of the values.
  tensor_attribute:
    text: datadump.tensor.
    doc: "With a slot behind it, such as `input.1`: what the model or an optimiser calls that tensor."
  returned_attribute:
    text: datadump.returned.
    doc: >-
      With a count behind it: a tensor that a module has returned since the call before, as
      `output.<index>=<task>.<output>:<Reading> <path>`. The model's own path is empty, and
      `<parameter>.grad` is the backward pass handing over a gradient.
  outside_scope: {text: outside, doc: The start of the name of a call that is in no module of the model.}
  unwritten_name: {text: torch.empty, doc: "The name of an input that nothing has written yet, and that the call fills in."}
  name_attribute: {text: datadump.name, doc: "The operator's name, above the header of a statistics file."}

enums:
  CallKind:
    doc: Files have the names, not the numbers.
    type: u8
    values:
      compute: 0
      conversion: {value: 1, doc: "It copies a tensor into another float type, layout or device."}
      random: {value: 2, doc: It draws random numbers.}
      accumulation: {value: 3, doc: It adds two gradients. Another run may add the same ones in another order.}
  Reading:
    doc: How an input stands to the output that last wrote its memory. Files have the names, not the numbers.
    type: u8
    values:
      whole: {value: 0, doc: "The same elements in the same order, perhaps in another shape."}
      view: {value: 1, doc: "Some of its elements, or all in another order."}
      overlap: {value: 2, doc: "It may hold other values too, as a cache does after a write to one row."}
  BufferType: {type: i32, open: true, values: [l1]}
  SpaceType:
    type: i32
    open: true
    values:
      log: {value: 0, doc: "Text, padded with NUL bytes."}

structs:
  ClassicFile:
    size: 8
    fields:
      head: {type: sized(u64) bytes, doc: A DumpData.}
      payload: {type: bytes, doc: "The bytes of each input, output, buffer and workspace, without gaps."}

x-data-type: &data_type The `dump_code` of a DataType.
x-format: &format A Format, without sub-format.
x-shape: &shape As stored. Absent or empty for a scalar.
x-data: &data Only in a version-1 file.
x-size: &size The bytes in the file, which may be more than the shape needs.
x-original-shape: &original_shape The logical shape, in the axis order of the original format.
x-sub-format: &sub_format The group count of FRACTAL_Z; 0 and 1 mean ungrouped.
x-address: &address On the device. It plays no part in finding the bytes, and neither does `offset`.

protobuf:
  DumpData:
    doc: One run of one operator.
    fields:
      version: string @1
      dump_time: {type: uint64 @2, doc: "Microseconds since the epoch, as in the file's name."}
      output: repeated OpOutput @3
      input: repeated OpInput @4
      buffer: repeated OpBuffer @5
      op_name: {type: string @6, doc: With the characters that the file's name replaces.}
      attr: repeated OpAttr @7
      space: repeated Workspace @8
      dfx_message: string @9

  OpInput:
    fields:
      data_type: {type: int32 @1, doc: *data_type}
      format: {type: int32 @2, doc: *format}
      shape: {type: Shape @3, doc: *shape}
      data: {type: bytes @4, doc: *data}
      size: {type: uint64 @5, doc: *size}
      original_shape: {type: Shape @6, doc: *original_shape}
      sub_format: {type: int32 @7, doc: *sub_format}
      address: {type: uint64 @8, doc: *address}
      offset: uint64 @9
      arg_index: uint32 @10
      input_type: uint32 @11

  OpOutput:
    fields:
      data_type: {type: int32 @1, doc: *data_type}
      format: {type: int32 @2, doc: *format}
      shape: {type: Shape @3, doc: *shape}
      original_op: OriginalOp @4
      data: {type: bytes @5, doc: *data}
      size: {type: uint64 @6, doc: *size}
      original_shape: {type: Shape @7, doc: *original_shape}
      sub_format: {type: int32 @8, doc: *sub_format}
      address: {type: uint64 @9, doc: *address}
      dim_range: repeated DimRange @10
      offset: uint64 @11
      arg_index: uint32 @12

  Shape:
    fields:
      dim: {type: repeated int64 @1, doc: "CANN declares uint64, which has the same bytes; here an unknown -1 reads as -1."}

  DimRange:
    fields:
      dim_start: uint64 @1
      dim_end: uint64 @2

  OriginalOp:
    doc: The output of the graph before fusion that an output stands for.
    fields:
      name: string @1
      output_index: uint32 @2
      data_type: {type: int32 @3, doc: "Declared as a `dump_code`, but GE fills in the DataType's own number."}
      format: {type: int32 @4, doc: *format}

  OpBuffer:
    fields:
      buffer_type: BufferType @1
      data: {type: bytes @2, doc: *data}
      size: uint64 @3

  OpAttr:
    fields:
      name: string @1
      value: string @2

  Workspace:
    fields:
      type: SpaceType @1
      data: {type: bytes @2, doc: *data}
      size: uint64 @3
      arg_index: uint32 @4
