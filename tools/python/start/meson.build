product += fs.copyfile('sitecustomize.py', install: true, install_dir: dirs['libdir'] / 'datadump' / 'start')
