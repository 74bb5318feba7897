import sys

from accuracy.pytorch.main import main

sys.exit(main(sys.argv[1:]))
