"""Pictures of clusterings. Each draws on the axes given, or on new ones, and returns them."""

from gpuclust.backend.optional import require

require("matplotlib", "matplotlib", "gpuclust.plot")

from gpuclust.plot.curves import elbow, silhouettes  # noqa: E402
from gpuclust.plot.heatmap import clustermap  # noqa: E402
from gpuclust.plot.rows import clusters, comparison  # noqa: E402
from gpuclust.plot.run import steps  # noqa: E402
from gpuclust.plot.tree import dendrogram  # noqa: E402

__all__ = ["clustermap", "clusters", "comparison", "dendrogram", "elbow", "silhouettes", "steps"]
