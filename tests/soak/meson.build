# export_dynamic: the plugin finds the driver's calls in this program, and the libc functions that it makes fail.
executable(
  'datadump-soak',
  'faults.cpp',
  'file_check.cpp',
  'heap.cpp',
  'main.cpp',
  'model.cpp',
  'resources.cpp',
  'soak.cpp',
  'verdicts.cpp',
  'workload.cpp',
  cpp_args: '-DDATADUMP_SANITIZED=@0@'.format((get_option('b_sanitize') != 'none').to_int()),
  dependencies: softdev_dep,
  override_options: glue_options,
  export_dynamic: true,
)
