import sys

from accuracy.ports.main import main

sys.exit(main(sys.argv[1:]))
