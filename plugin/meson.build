# The plugin's exported symbols. A host that links the service instead of loading it uses `linked_plugin_dep`.
plugin_exports = [
  static_library('datadump_exports', 'aicpu_context.cpp', 'context_strings.cpp', 'entry.cpp', dependencies: worker_dep, override_options: 'unity=off'),
]
foreach abi : ['0', '1']
  plugin_exports += static_library(
    'datadump_strings_' + abi,
    'aicpu_strings.cpp',
    cpp_args: [
      '-U_GLIBCXX_USE_CXX11_ABI',
      '-D_GLIBCXX_USE_CXX11_ABI=' + abi,
      '-DDATADUMP_NATIVE_ABI=' + string_abi,
      '-DDATADUMP_ABI_OF_C_NAMES=' + (get_option('portable') ? '0' : string_abi),
    ],
    dependencies: schema_dep,
  )
endforeach
linked_plugin_dep = declare_dependency(link_whole: plugin_exports, dependencies: datadump_dep)

# nodelete: the worker is never joined, so its code must stay mapped even if a host calls dlclose.
plugin = shared_library(
  'runtime_thread_aicpu',
  link_whole: plugin_exports,
  dependencies: worker_dep,
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map', '-Wl,-z,nodelete', '-Wl,-Bsymbolic'],
  link_depends: 'exports.map',
  install: true,
  install_dir: dirs['libdir'],
)

loader_library = static_library('datadump_loader', 'loader.cpp', dependencies: datadump_dep)
loader_dep = declare_dependency(link_with: loader_library, dependencies: datadump_dep)
