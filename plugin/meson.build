# The plugin's exported symbols. A host that links the service instead of loading it uses `linked_plugin_dep`.
plugin_exports = static_library('datadump_exports', 'aicpu_context.cpp', 'entry.cpp', dependencies: datadump_dep)
linked_plugin_dep = declare_dependency(link_whole: plugin_exports, dependencies: datadump_dep)

# nodelete: the worker is never joined, so its code must stay mapped even if a host calls dlclose.
plugin = shared_library(
  'runtime_thread_aicpu',
  dependencies: linked_plugin_dep,
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map', '-Wl,-z,nodelete', '-Wl,-Bsymbolic'],
  link_depends: 'exports.map',
  install: true,
  install_dir: dirs['libdir'],
)

loader_library = static_library('datadump_loader', 'loader.cpp', dependencies: datadump_dep)
loader_dep = declare_dependency(link_with: loader_library, dependencies: datadump_dep)
