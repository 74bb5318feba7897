catch2_dep = dependency('catch2-with-main', required: false)
test_sources = []
test_libraries = []
if not catch2_dep.found()
  catch2_dep = dependency('catch2')
  test_sources += files('helpers/catch_main.cpp')
endif

test_deps = [softdev_dep, dependency('nlohmann_json')]
test_headers = datadump_dep.partial_dependency(compile_args: true, includes: true, sources: true)
test_paths = [
  '-DDATADUMP_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  '-DDATADUMP_BUILD_ROOT="@0@"'.format(meson.project_build_root()),
]
test_folders = {
  'analysis': ['lifetime_test', 'live_check_test'],
  'capture': ['addresses_test', 'budget_test', 'buffer_test', 'files_test', 'load_test', 'mapping_test', 'marks_test', 'pack_test', 'settings_test', 'writer_test'],
  'executor': ['content_test', 'failures_test', 'faults_test', 'selection_test', 'switching_test'],
  'fuzz': ['mutation_test'],
  'helpers': ['allocations', 'files', 'models', 'test_host'],
  'kernel': ['ring_test', 'tdump_test', 'trace_test'],
  'plugin': ['aicpu_test', 'loader_test', 'worker_test'],
  'schema': ['dump_info_test', 'layouts_test'],
  'simulator': ['device_test'],
  'support': ['csv_test', 'file_problems_test', 'output_file_test', 'tree_walk_test'],
  'tensor': ['elements_test', 'statistics_test'],
}

shared_module('aicpu_kernels', 'plugin/aicpu_kernels.cpp', include_directories: top, dependencies: dependency('threads'))
foreach name, abi : {'old': '0', 'new': '1'}
  shared_module(name + '_string_kernels', 'portable/old_kernels.cpp', cpp_args: '-D_GLIBCXX_USE_CXX11_ABI=' + abi)
endforeach
shared_module('debug_kernels', 'kernel/debug_kernels.cpp', generated_headers, include_directories: top)
shared_module('odd_plugin', 'plugin/odd_plugin.c', generated_headers, include_directories: top)
shared_module('failing_driver', 'plugin/failing_driver.c')
shared_module(
  'faulty_plugin',
  'soak/faulty_plugin.cpp',
  dependencies: datadump_dep,
  override_options: 'optimization=0',
  build_by_default: get_option('b_sanitize') == 'none',
)
executable('linked-host', 'plugin/linked_host.c', dependencies: linked_plugin_dep, link_language: 'cpp')

subdir('codegen')
subdir('fuzz')
subdir('soak')

# Tests are compiled without optimisation, which halves the build; the code that they test is not.
foreach folder, names : test_folders
  sources = folder == 'fuzz' ? fuzz_targets : []
  foreach name : names
    sources += folder / name + '.cpp'
  endforeach
  test_libraries += static_library(
    folder + '_tests',
    sources,
    dependencies: [catch2_dep, test_headers],
    cpp_args: test_paths,
    override_options: 'optimization=0',
  )
endforeach

executable(
  'datadump-tests',
  test_sources,
  link_whole: test_libraries,
  dependencies: [catch2_dep, test_deps],
  cpp_args: test_paths,
  override_options: ['optimization=0', 'unity=off'],
  link_args: program_link_args,
  export_dynamic: true,
)
