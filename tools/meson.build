version_define = '-DDATADUMP_VERSION="@0@"'.format(meson.project_version())
# Little in the command or the Python module is hot, and CLI11 and pybind11 are slow to optimise.
glue_options = get_option('optimization') == '0' ? [] : ['optimization=1']

subdir('simulator/device')
subdir('simulator/plan')
subdir('cli')

# All that is installed.
product = [cli, plugin]
python_module = get_option('python').disable_auto_if(meson.is_cross_build())
subdir('python')
if not wheel
  subdir('packaging/install')
  product += library
  subdir('simulator/demo')
endif
alias_target('product', product)
