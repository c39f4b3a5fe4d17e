"""The error that ends a loop which has stopped making progress."""


class KernelsDisagree(RuntimeError):
    """Two kernels gave results that cannot both be right, so the job cannot be finished.

    Its one argument is the symptom.
    """

    def __str__(self) -> str:
        return (
            f"gpuclust cannot go on: {self.args[0]}. So two kernels disagree about a distance, "
            "which is a fault in gpuclust, a compiler or a driver. Try "
            "gpuclust.config(kernels='portable') or backend='numpy', and please report it."
        )
