executable(
  'datadump-bench',
  'dump_info_bench.cpp',
  'harness.cpp',
  'kernel_bench.cpp',
  'plain_read.cpp',
  'statistics_bench.cpp',
  'subscriber_bench.cpp',
  'write_bench.cpp',
  cpp_args: '-DDATADUMP_PLUGIN="@0@"'.format(plugin.full_path()),
  dependencies: [softdev_dep, dependency('benchmark')],
  export_dynamic: true,
  build_by_default: false,
)
