# libdatadump, for programs that are built elsewhere. It is static: its interface is C++, which has no stable ABI.
library = static_library('datadump', link_whole: [runtime_libraries, schema_library, loader_library], install: true)

meson.override_dependency('datadump', declare_dependency(
  sources: generated_headers,
  include_directories: [top, public_include],
  compile_args: public_args,
  link_with: library,
  dependencies: library_deps + reader_deps,
))

import('pkgconfig').generate(
  name: 'datadump',
  description: 'Writes, reads and compares the tensor dumps of Ascend NPUs',
  requires: ['fmt', 'libdeflate', 'libhwy', 'libxxhash', 'minizip'],
  libraries: ['-L${libdir}', '-ldatadump', '-ldl', '-pthread'],
  extra_cflags: public_args,
  subdirs: ['.', 'datadump'],
)

cmake_dir = get_option('libdir') / 'cmake/datadump'
upwards = []
foreach part : cmake_dir.split('/')
  upwards += '..'
endforeach
cmake_values = {'PREFIX_FROM_HERE': '/'.join(upwards), 'VERSION': meson.project_version(), 'FLAGS': ';'.join(public_args)}
foreach name, directory : dirs
  cmake_values += {name.to_upper(): directory}
endforeach
foreach name : ['datadump-config.cmake', 'datadump-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_values, format: 'cmake@', install_dir: cmake_dir)
endforeach
install_data('datadump-generate.cmake', install_dir: cmake_dir)
