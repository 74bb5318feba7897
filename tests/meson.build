catch2_dep = dependency('catch2-with-main', required: false)
test_sources = []
if not catch2_dep.found()
  catch2_dep = dependency('catch2')
  test_sources += files('support/catch_main.cpp')
endif

test_deps = [softdev_dep, dependency('nlohmann_json')]
test_paths = [
  '-DDATADUMP_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  '-DDATADUMP_BUILD_ROOT="@0@"'.format(meson.project_build_root()),
]
test_sources += files(
  'capture/addresses_test.cpp',
  'capture/files_test.cpp',
  'capture/load_test.cpp',
  'capture/mapping_test.cpp',
  'capture/writer_test.cpp',
  'executor/faults_test.cpp',
  'executor/subscriber_test.cpp',
  'fuzz/mutation_test.cpp',
  'kernel/trace_test.cpp',
  'kernel/ring_test.cpp',
  'kernel/tdump_test.cpp',
  'plugin/aicpu_test.cpp',
  'plugin/loader_test.cpp',
  'plugin/worker_test.cpp',
  'schema/dump_info_test.cpp',
  'schema/layouts_test.cpp',
  'softdev/device_test.cpp',
  'support/allocations.cpp',
  'support/files.cpp',
  'support/models.cpp',
  'support/test_host.cpp',
  'tensor/elements_test.cpp',
  'tensor/statistics_test.cpp',
)

shared_module('aicpu_kernels', 'plugin/aicpu_kernels.cpp', include_directories: top)
shared_module('debug_kernels', 'kernel/debug_kernels.cpp', generated_headers, include_directories: top)
shared_module('odd_plugin', 'plugin/odd_plugin.c', generated_headers, include_directories: top)
shared_module('failing_driver', 'plugin/failing_driver.c')
executable('linked-host', 'plugin/linked_host.c', dependencies: linked_plugin_dep, link_language: 'cpp')

subdir('codegen')
subdir('fuzz')

# Tests are compiled without optimisation, which halves the build; the code that they test is not.
executable(
  'datadump-tests',
  test_sources,
  fuzz_targets,
  dependencies: [catch2_dep, test_deps],
  cpp_args: test_paths,
  override_options: ['optimization=0'],
  export_dynamic: true,
)
