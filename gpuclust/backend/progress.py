"""Progress bars, drawn only under `config(progress=True)`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from gpuclust.backend.optional import require
from gpuclust.backend.settings import settings

_DELAY = 1.0  # seconds before a bar appears

Advance: TypeAlias = Callable[[int], object]  # takes the number of units just finished


def _ignore(done: int) -> None:
    pass


@contextmanager
def progress(label: str, total: int | None, unit: str, wanted: bool = True) -> Iterator[Advance]:
    """Yield the function that advances a bar, or one that does nothing if none is to be drawn."""
    if not (wanted and settings().progress):
        yield _ignore
        return
    tqdm = require("tqdm.auto", "tqdm", "A progress bar").tqdm
    with tqdm(desc=label, total=total, unit=f" {unit}", delay=_DELAY, leave=False) as bar:
        yield bar.update
