"""Working on several columns at once. Polars and NumPy give a column to one thread."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from gpuclust.backend.threads import thread_count

_MOST_THREADS = 4  # each holds a few copies of its column

Column = TypeVar("Column")
Result = TypeVar("Result")


def each_column(task: Callable[[Column], Result], columns: Iterable[Column]) -> list[Result]:
    """The task's results in order, or the error of the first column that has one."""
    with ThreadPoolExecutor(min(thread_count(), _MOST_THREADS)) as pool:
        return list(pool.map(task, columns))
