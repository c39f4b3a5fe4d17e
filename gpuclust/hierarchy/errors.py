"""The error that ends a loop which has stopped making progress."""


class KernelsDisagree(RuntimeError):
    """Two kernels gave results that cannot both be right, so the tree cannot be finished.

    Its one argument is the symptom.
    """

    def __str__(self) -> str:
        return (
            f"Linkage cannot go on: {self.args[0]}. Two kernels must disagree about a distance, "
            "which is a fault in gpuclust, a compiler or a driver. Try "
            "gpuclust.config(kernels='portable') or backend='numpy', and please report it."
        )
