# export_dynamic: the plugin finds the driver's calls in this program, and the libc functions that it makes fail.
executable(
  'datadump-soak',
  'faults.cpp',
  'file_check.cpp',
  'main.cpp',
  'model.cpp',
  'resources.cpp',
  'soak.cpp',
  'verdicts.cpp',
  'workload.cpp',
  dependencies: softdev_dep,
  override_options: glue_options,
  export_dynamic: true,
)
