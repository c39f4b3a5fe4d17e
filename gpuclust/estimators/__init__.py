"""The scikit-learn classes: they check arguments and name results."""

from gpuclust.backend.optional import require

require("sklearn", "scikit-learn", "An estimator")
