# The build generates its own code from the schemas; generated/ is the committed copy, for reading and review.
flatbuffers_schemas = ['run_index']
protobuf_schemas = ['dump_data', 'op_mapping', 'pack']
wire_schemas = ['dump_config', 'dump_info', 'npy', 'overflow_record', 'queue_entries', 'runtime_descriptor', 'status', 'tensor_file', 'tensor_types']
wire_schemas += ['containers', 'op_trace']
wire_schemas += ['kernel_ring', 'tdump']
abi_schemas = ['driver', 'kernel_abi', 'plugin_abi']

schema_files = []
support_headers = ['ddgen.hpp', 'ddgen_error.hpp', 'ddgen_exact.hpp', 'ddgen_scalars.hpp', 'ddgen_sequences.hpp', 'ddgen_stream.hpp']
support_headers += ['ddgen_protobuf.hpp', 'ddgen_protobuf_stream.hpp', 'ddgen_protobuf_values.hpp']
outputs = support_headers
foreach name : flatbuffers_schemas + protobuf_schemas + wire_schemas + abi_schemas
  schema_files += files(name + '.yaml')
  outputs += [name + '.hpp', name + '.cpp'] + (name in abi_schemas ? [name + '.h'] : [])
  outputs += name in protobuf_schemas ? [name + '.proto'] : []
  outputs += name in flatbuffers_schemas ? [name + '.fbs'] : []
endforeach

header_dirs = {'h': header_dir, 'hpp': header_dir / 'schema'}
install_dirs = []
foreach output : outputs
  install_dirs += header_dirs.get(output.split('.')[-1], false)
endforeach

generated = custom_target(
  'schemas',
  input: schema_files,
  output: outputs,
  depfile: 'schemas.d',
  command: [datadump_gen, 'generate', '@INPUT@', '-o', '@OUTDIR@', '--depfile', '@DEPFILE@'],
  env: datadump_gen_env,
  install: true,
  install_dir: install_dirs,
)
install_data(schema_files, install_dir: dirs['datadir'] / 'datadump' / 'schema')

# What flatc writes is tied to its own version, so only the .fbs is committed. The result is "schema/NAME_generated.h".
flatc = [find_program('flatc'), '--cpp', '--cpp-std', 'c++17', '--scoped-enums', '-o', '@OUTDIR@', '@INPUT@']

generated_headers = []
foreach output : generated.to_list()
  if output.full_path().endswith('.fbs')
    generated_headers += custom_target(input: output, output: '@BASENAME@_generated.h', command: flatc)
  elif output.full_path().split('.')[-1] in ['h', 'hpp']
    generated_headers += output
  endif
endforeach

foreach header : ['flatbuffers/flatbuffers.h', 'protozero/varint.hpp']
  meson.get_compiler('cpp').has_header(header, required: true)
endforeach

schema_library = static_library('datadump_schema', generated, override_options: unity_options)
schema_dep = declare_dependency(
  sources: generated_headers,
  include_directories: top,
  link_with: schema_library,
)
