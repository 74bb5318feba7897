# A project of somebody else's, which has only the installed generator. A test copies it out of this tree.
project('png-copy', 'cpp', default_options: ['cpp_std=c++20', 'warning_level=3', 'werror=true'])

png_codec = custom_target(
  input: 'png.yaml',
  output: ['png.hpp', 'png.cpp'],
  depfile: 'png.d',
  command: [find_program('datadump-gen'), 'generate', '@INPUT@', '-o', '@OUTDIR@', '--depfile', '@DEPFILE@'],
)

executable('png-copy', 'png_copy.cpp', png_codec, override_options: ['cpp_eh=none', 'cpp_rtti=false'])
