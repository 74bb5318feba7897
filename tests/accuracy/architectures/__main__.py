import sys

from accuracy.architectures.main import main

sys.exit(main(sys.argv[1:]))
