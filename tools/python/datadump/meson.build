package_files = [
  '__init__.py', '_addresses.py', '_analysis.py', '_check_command.py', '_commands.py', '_elements.py', '_errors.py',
  '_filters.py', '_forks.py', '_jobs.py', '_launcher.py', '_loading.py', '_native.pyi', '_notebook.py',
  '_onnx_command.py', '_private_files.py', '_ranks.py', '_recorder.py', '_recording.py', '_records.py', '_results.py',
  '_run.py', '_steps.py', '_tables.py', 'py.typed',
]
package_dir = packages_dir / 'datadump'
foreach name : package_files
  product += fs.copyfile(name)
endforeach
install_data(package_files, install_dir: package_dir)

product += python.extension_module(
  '_native',
  native_sources,
  cpp_args: version_define,
  dependencies: [datadump_dep, pybind11_dep.as_system(), python_dep],
  override_options: glue_options,
  install: true,
  install_dir: package_dir,
)

subdir('onnx')
subdir('torch')
