cli = executable(
  'datadump',
  'flags.cpp',
  'config_command.cpp',
  'kernel_commands.cpp',
  'main.cpp',
  'run_command.cpp',
  'trace_command.cpp',
  cpp_args: ['-DDATADUMP_VERSION="@0@"'.format(meson.project_version()), '-DDATADUMP_LIBDIR="@0@"'.format(get_option('libdir'))],
  dependencies: [plan_dep, dependency('CLI11')],
  override_options: ['optimization=1'],  # nothing here is hot, and CLI11 is slow to optimise
  export_dynamic: true,
  install: true,
)
