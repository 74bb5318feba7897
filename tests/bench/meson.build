# Highway includes this file again for each instruction set.
plain_read = static_library(
  'plain_read',
  'plain_read.cpp',
  dependencies: datadump_dep,
  override_options: 'unity=off',
  build_by_default: false,
)

c_codec = custom_target(
  input: meson.project_source_root() / 'schema/dump_info.yaml',
  output: ['dump_info.h', 'dump_info.c', 'tensor_types.h', 'tensor_types.c'],
  depfile: 'c_codec.d',
  command: [datadump_gen, 'generate', '@INPUT@', '--language', 'c', '-o', '@OUTDIR@', '--depfile', '@DEPFILE@'],
  env: datadump_gen_env,
)

executable(
  'datadump-bench',
  c_codec[0],
  'analysis_bench.cpp',
  'diagnosis_bench.cpp',
  'dump_info_bench.cpp',
  'harness.cpp',
  'kernel_bench.cpp',
  'long_read_bench.cpp',
  'long_run_bench.cpp',
  'process.cpp',
  'statistics_bench.cpp',
  'subscriber_bench.cpp',
  'trace_bench.cpp',
  'write_bench.cpp',
  cpp_args: ['-DDATADUMP_PLUGIN="@0@"'.format(plugin.full_path()), '-DDATADUMP_CLI="@0@"'.format(cli.full_path())],
  dependencies: [softdev_dep, dependency('benchmark')],
  link_with: [plain_read, static_library('c_codec', c_codec, override_options: 'unity=off', build_by_default: false)],
  export_dynamic: true,
  build_by_default: false,
)
