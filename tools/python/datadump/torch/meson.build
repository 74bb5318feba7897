torch_files = [
  '__init__.py', '_arguments.py', '_attach.py', '_attention.py', '_call.py', '_capture.py', '_check.py', '_choices.py',
  '_collectives.py', '_compiled.py', '_compiler.py', '_custom.py', '_devices.py', '_facts.py', '_finder.py',
  '_following.py', '_hooks.py', '_isolation.py', '_judge.py', '_lanes.py', '_memory.py', '_mode.py', '_names.py',
  '_operands.py', '_operators.py', '_paths.py', '_presence.py', '_quiet.py', '_reference.py', '_registry.py',
  '_reproduce.py', '_reproducer.py', '_rerun.py', '_scratch.py', '_shortcut.py', '_sites.py', '_statistics.py',
  '_tape.py', '_tensors.py', '_threads.py', '_tokens.py', '_tracer.py', '_trials.py', '_twins.py', '_weights.py',
]
foreach name : torch_files
  product += fs.copyfile(name)
endforeach
install_data(torch_files, install_dir: package_dir / 'torch')
subdir('_fused')
