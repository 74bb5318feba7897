onnx_files = [
  '__init__.py', '_check.py', '_dump.py', '_graph.py', '_inputs.py', '_matching.py', '_model.py', '_reference.py',
  '_reproduce.py', '_reproducer.py', '_session.py', '_tracing.py', '_trial.py', '_weights.py',
]
foreach name : onnx_files
  product += fs.copyfile(name)
endforeach
install_data(onnx_files, install_dir: package_dir / 'onnx')
