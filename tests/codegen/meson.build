# Tests of the generator and of the code that it generates.

# The schemas here use what those of the product do not. prepare.py generates their code, the fixtures of every
# message of both kinds, and a header that lists those messages.
test_schemas = files(
  'formats/gguf.yaml', 'formats/lldp.yaml', 'formats/netlink.yaml', 'formats/nvme.yaml', 'formats/pcapng.yaml',
  'png/png.yaml', 'schemas/choices.yaml', 'schemas/features.yaml', 'schemas/measures.yaml',
  'schemas/parcels.yaml', 'schemas/records.yaml',
)
test_outputs = ['messages.hpp'] + support_headers
foreach schema : test_schemas
  test_outputs += [fs.stem(schema) + '.hpp', fs.stem(schema) + '.cpp']
endforeach

test_codecs = custom_target(
  'test-codecs',
  input: ['prepare.py', test_schemas, schema_files],
  output: test_outputs,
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
