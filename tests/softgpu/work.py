"""The unit that a stream runs and a graph records."""

from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple


class Kind(Enum):
    """The values are the names of fields of `Counts`."""

    LAUNCH = "launches"
    REPLAY = "replays"
    COPY = "copies"
    MEMSET = "memsets"
    HOST_STEP = None


class Work(NamedTuple):
    kind: Kind
    run: Callable[[], None]  # holds its own copy of every parameter
    name: str = ""  # of a kernel
    launch: Any = None  # the `modules.Launch` of a kernel that has PTX
    size: int = 0  # bytes that a copy or a memset writes
    uploaded: int = 0
    downloaded: int = 0

    @property
    def is_triton(self):
        return self.launch is not None and self.launch.is_triton
