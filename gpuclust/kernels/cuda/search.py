"""The best few columns for each query.

A program searches one span of the columns for a tile of queries, and keeps each query's best in an
unsorted list in its registers. `search_direct.py` does that with the deciding values, and
`search_screened.py` with lower bounds from matrix products. `search_lists.py` then merges each
query's lists.
"""

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda import halves, search_direct, search_lists, settings
from gpuclust.kernels.cuda.search_screened import ScreenedSearch
from gpuclust.kernels.portable import search as portable
from gpuclust.kernels.records import Points


def best_columns(
    queries: Points, columns: Points, metric: Metric, count: int, frame: Frame | None = None
) -> tuple[Array, Array]:
    if count > settings.LONGEST_LIST or len(columns.rows) == 0:
        return portable.best_columns(queries, columns, metric, count, frame)
    cupy = namespace(queries.rows)
    q, d = queries.rows.shape
    length = settings.list_length(count)
    screened = None
    if frame is not None and length <= settings.LONGEST_SCREENED_LIST:
        screened = ScreenedSearch(columns, frame)
    index = cupy.empty((q, count), "int32")
    cost = cupy.empty((q, count))
    query_bytes = search_lists.ENTRY_BYTES * length + 2 * halves.bytes_per_row(d)
    for part in memory.tiles(cupy, query_bytes, q):
        asking = queries if part.stop - part.start == q else queries.take(part)
        if screened is None:
            lists = search_direct.search(asking, columns, metric, length)
        else:
            lists = screened.search(asking, length)
        search_lists.merge(lists, index[part], cost[part])
    return index, cost
