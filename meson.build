project(
  'datadump',
  'cpp', 'c',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: [
    'cpp_std=c++20', 'c_std=c11', 'optimization=2', 'debug=false', 'warning_level=3', 'libdir=lib',
    'pkgconfig.relocatable=true',
    'unity=on', 'unity_size=100',  # each folder is one translation unit, which makes a full build several times faster
  ],
)

cpp = meson.get_compiler('cpp')
oldest = {'gcc': '11', 'clang': '14'}.get(cpp.get_id(), '0')
if cpp.version().version_compare('<' + oldest)
  error('@0@ @1@ is too old: datadump needs gcc 11 or clang 14. For an old host, use tools/dev portable elsewhere.'.format(cpp.get_id(), cpp.version()))
endif
string_abi = cpp.get_define('_GLIBCXX_USE_CXX11_ABI', prefix: '#include <string>')
# A distribution's libfmt has only the new std::string. Programs that link the library need the same.
public_args = string_abi == '0' ? ['-DFMT_HEADER_ONLY'] : []
add_project_arguments(public_args, language: 'cpp')

# Only what is marked for export leaves a binary: the plugin shares a process with other people's code.
add_project_arguments('-fvisibility=hidden', '-Wshadow', '-Wconversion', '-Wno-sign-conversion', language: ['c', 'cpp'])
add_project_arguments('-fvisibility-inlines-hidden', language: 'cpp')

# Where the processor has a fused multiply-add, as aarch64 always does, the compiler would use it for a * b + c. An
# element on the edge of a tolerance would then get another verdict than on x86-64, or from NumPy.
if cpp.get_define('__FP_FAST_FMA') != ''
  add_project_arguments('-ffp-contract=off', language: ['c', 'cpp'])
endif

# Headers are named from the top: "runtime/capture/registry.hpp", or "schema/dump_info.hpp" for generated ones.
top = include_directories('.')

# Meson ignores the default options of a subproject that shape the whole build.
unity_options = meson.is_subproject() ? ['unity=on', 'unity_size=100'] : []

# A sanitised program has a million relocations, which cost more than most tests do.
program_link_args = get_option('b_sanitize').contains('address') ? ['-no-pie'] : []

fs = import('fs')
python = import('python').find_installation(modules: ['jinja2', 'yaml'], pure: false)

# In a wheel, the package's own directory serves as the prefix. Otherwise the packages lie below the prefix.
wheel = get_option('wheel')
dirs = {}
foreach name : ['bindir', 'datadir', 'includedir', 'libdir']
  dirs += {name: wheel ? python.get_install_dir() / 'datadump' / get_option(name) : get_option(name)}
endforeach
header_dir = dirs['includedir'] / 'datadump'
packages_dir = wheel ? python.get_install_dir() : dirs['libdir'] / 'datadump'

subdir('codegen')
if get_option('generator_only')
  subdir_done()
endif
subdir('schema')
subdir('runtime')
subdir('plugin')
if get_option('portable')
  subdir_done()
endif
if not wheel
  subdir('runtime/include')
endif
if meson.is_subproject()  # which wants the library, and none of our programs
  subdir('tools/packaging/install')
  subdir_done()
endif
subdir('tools')
if get_option('tests')
  subdir('tests')
endif
if get_option('benchmarks')
  subdir('tests/bench')
endif
