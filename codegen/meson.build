python = import('python').find_installation(modules: ['jinja2', 'yaml'])

datadump_gen = [python, '-B', '-m', 'datadump_gen']
datadump_gen_env = {'PYTHONPATH': meson.current_source_dir()}

package_parent = get_option('libdir') / 'datadump'
install_subdir('datadump_gen', install_dir: package_parent, exclude_directories: '__pycache__')
configure_file(
  input: 'datadump-gen.in',
  output: 'datadump-gen',
  configuration: {'PYTHON': python.full_path(), 'PACKAGE_PARENT': package_parent},
  install_dir: get_option('bindir'),
  install_mode: 'rwxr-xr-x',
)
