import os
import sys

# The cores go to --jobs. BLAS reads these when NumPy is first imported, here and in each worker.
for variable in "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS":
    os.environ[variable] = "1"

from accuracy.main import main  # noqa: E402

sys.exit(main(sys.argv[1:]))
