fuzz_targets = files(
  'executor_targets.cpp',
  'kernel_targets.cpp',
  'store_targets.cpp',
  'target.cpp',
  'trace_targets.cpp',
)

if get_option('libfuzzer')
  executable(
    'datadump-fuzz',
    'libfuzzer_entry.cpp',
    fuzz_targets,
    cpp_args: test_paths,
    link_args: '-fsanitize=fuzzer',
    dependencies: test_deps,
  )
endif
