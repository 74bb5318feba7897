# Tests of the generator and of the code that it generates.

# The schemas here use what those of the product do not. prepare.py generates their code, the fixtures of every
# message of both kinds, and a header that lists those messages.
test_codecs = custom_target(
  'test-codecs',
  input: [
    'prepare.py', 'schemas/features.yaml', 'schemas/records.yaml', 'schemas/parcels.yaml', 'png/png.yaml', schema_files,
  ],
  output: [
    'messages.hpp', 'features.hpp', 'features.cpp', 'records.hpp', 'records.cpp', 'png.hpp', 'png.cpp',
    'parcels.hpp', 'parcels.cpp', 'ddgen_protobuf.hpp', 'ddgen_protobuf_stream.hpp', 'ddgen_protobuf_values.hpp',
    'ddgen.hpp', 'ddgen_error.hpp', 'ddgen_scalars.hpp', 'ddgen_sequences.hpp', 'ddgen_stream.hpp',
  ],
  depfile: 'test-codecs.d',
  command: [python, '-B', '@INPUT@', '-o', '@OUTDIR@', '--depfile', '@DEPFILE@'],
  env: datadump_gen_env,
)
test_codecs_dep = declare_dependency(
  sources: test_codecs[0],
  dependencies: schema_dep,
  link_with: static_library('test_codecs', test_codecs, override_options: ['optimization=0']),
)

test_sources += files('generated_code_test.cpp')
test_deps += [test_codecs_dep, dependency('nlohmann_json')]

executable(
  'cpp-codec',
  'cpp_codec.cpp',
  dependencies: test_codecs_dep,
  override_options: ['optimization=0'],
  build_by_default: get_option('b_sanitize') == 'none',
)
