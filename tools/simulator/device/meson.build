# Linked whole, into executables with export_dynamic: only the plugin's dlsym refers to the driver calls.
# It is never installed as a library, so it cannot be taken for the real driver.
softdev_dep = declare_dependency(
  link_whole: static_library(
    'datadump_softdev',
    'channel.cpp',
    'device.cpp',
    'device_memory.cpp',
    'driver_calls.cpp',
    'runtime.cpp',
    dependencies: loader_dep,
  ),
  dependencies: loader_dep,
)
