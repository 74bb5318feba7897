onnx_files = ['__init__.py', '_dump.py', '_graph.py', '_inputs.py', '_session.py']
foreach name : onnx_files
  product += fs.copyfile(name)
endforeach
install_data(onnx_files, install_dir: package_dir / 'onnx')
