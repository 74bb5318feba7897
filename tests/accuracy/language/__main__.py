import sys

from accuracy.language.main import main

sys.exit(main(sys.argv[1:]))
