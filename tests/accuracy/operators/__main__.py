import sys

from accuracy.operators.main import main

sys.exit(main(sys.argv[1:]))
