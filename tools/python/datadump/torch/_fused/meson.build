fused_files = [
  '__init__.py', 'ascend_attention.py', 'attention.py', 'cuda_attention.py', 'elementwise.py', 'experts.py', 'norms.py',
  'products.py',
]
foreach name : fused_files
  product += fs.copyfile(name)
endforeach
install_data(fused_files, install_dir: package_dir / 'torch' / '_fused')
