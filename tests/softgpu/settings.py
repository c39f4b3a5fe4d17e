"""Which card the device imitates, and what it checks. The package's docstring lists the names."""

import os
from dataclasses import dataclass
from pathlib import Path

# The most shared memory that a block may ask for, in KiB, by compute capability.
_SHARED_LIMITS = {75: 64, 80: 163, 86: 99, 89: 99, 90: 227, 120: 99}


@dataclass
class Settings:
    capability: int
    driver: int  # as CUDA numbers its versions: 12040 is 12.4
    memory: int  # bytes
    multiprocessors: int
    races: bool
    reverse: bool
    cache: Path

    @property
    def shared_limit(self):
        return _SHARED_LIMITS[self.capability] << 10


def _given(name, default):
    return os.environ.get(f"SOFTGPU_{name}") or default


def _cuda_version(text):
    major, _, minor = text.partition(".")
    return 1000 * int(major) + 10 * int(minor or 0)


settings = Settings(
    capability=int(_given("CAPABILITY", "90")),
    driver=_cuda_version(_given("DRIVER", "13.0")),
    memory=int(_given("MEMORY_MB", "4096")) << 20,
    multiprocessors=int(_given("MULTIPROCESSORS", "132")),
    races=_given("RACES", "0") != "0",
    reverse=_given("REVERSE", "0") != "0",
    cache=Path(_given("CACHE", "~/.cache/softgpu")).expanduser(),
)
if settings.capability not in _SHARED_LIMITS:
    raise ValueError(f"SOFTGPU_CAPABILITY must be one of {list(_SHARED_LIMITS)}.")
