shared_module(
  'demo_kernels',
  'kernels.c',
  generated_headers,
  include_directories: top,
  dependencies: meson.get_compiler('c').find_library('m'),
)
