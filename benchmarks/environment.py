"""What every benchmark command sets up before NumPy loads."""

import os

PEERS = ("scipy", "scikit-learn", "scikit-learn-intelex", "faiss-cpu", "superkmeans")
PEERS += ("fastcluster", "quitefastmst", "dask-ml")


def free_the_blas() -> None:
    """These variables would hold the peers' BLAS to older instructions."""
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
