# pip's pybind11 knows newer Pythons than the system's may.
pybind11_dep = dependency('pybind11', method: wheel ? 'config-tool' : 'auto', required: python_module)
python_dep = python.dependency(required: python_module)
if not pybind11_dep.found() or not python_dep.found()
  subdir_done()
endif

# The package is assembled in the build directory too, where the tests and `datadump onnx` and `check` import it.
product += fs.copyfile('datadump-onnx.py', install: true, install_dir: dirs['libdir'] / 'datadump')
native_sources = files(
  'native/analysis.cpp', 'native/array_recording.cpp', 'native/call_recording.cpp', 'native/calls.cpp',
  'native/checking.cpp',
  'native/confinement.cpp', 'native/following.cpp', 'native/isolation.cpp', 'native/live_checking.cpp',
  'native/module.cpp', 'native/recording.cpp', 'native/shortcut.cpp', 'native/signature.cpp',
  'native/tensors.cpp', 'native/torch_tensor.cpp',
)
subdir('start')
subdir('datadump')
