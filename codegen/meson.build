datadump_gen = [python, '-B', '-m', 'datadump_gen']
datadump_gen_env = environment()
datadump_gen_env.prepend('PYTHONPATH', meson.current_source_dir())  # pip keeps Jinja2 and PyYAML there

install_subdir('datadump_gen', install_dir: packages_dir, exclude_directories: '__pycache__')
if not wheel  # whose commands pip makes
  configure_file(
    input: 'datadump-gen.in',
    output: 'datadump-gen',
    configuration: {'PYTHON': python.full_path(), 'PACKAGE_PARENT': packages_dir},
    install_dir: dirs['bindir'],
    install_mode: 'rwxr-xr-x',
  )
endif

if meson.is_subproject()
  meson.override_find_program('datadump-gen', configure_file(
    input: 'datadump-gen.in',
    output: 'datadump-gen-in-tree',
    configuration: {'PYTHON': python.full_path(), 'PACKAGE_PARENT': meson.current_source_dir()},
  ))
endif
