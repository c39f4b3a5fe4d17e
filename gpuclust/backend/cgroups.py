"""The memory that is left under Linux's control groups, which limit containers and batch jobs."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple


class _Version(NamedTuple):
    """Where one version of control groups keeps its figures."""

    controller: str  # as /proc/self/cgroup lists it
    mount: str
    limit: str
    usage: str
    file_cache: tuple[str, str]  # the entries of memory.stat for pages that the system can drop


_VERSIONS = (
    _Version(
        controller="memory",
        mount="sys/fs/cgroup/memory",
        limit="memory.limit_in_bytes",
        usage="memory.usage_in_bytes",
        file_cache=("total_active_file", "total_inactive_file"),
    ),
    _Version(
        controller="",
        mount="sys/fs/cgroup",
        limit="memory.max",
        usage="memory.current",
        file_cache=("active_file", "inactive_file"),
    ),
)


def allowances(root: Path = Path("/")) -> Iterator[int]:
    """The bytes that are left under the limit of this process's group, and of each above it."""
    groups = _own_groups(root)
    for version in _VERSIONS:
        own = groups.get(version.controller, PurePosixPath())
        # A container may see its own group at the top of the mount, and no folder of that path.
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # no such group, or a limit of "max"
                yield _left_in(root / version.mount / group, version)


def _own_groups(root: Path) -> dict[str, PurePosixPath]:
    """For each controller, the path of this process's group below its mount."""
    groups: dict[str, PurePosixPath] = {}
    with suppress(OSError):  # not Linux
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            groups |= dict.fromkeys(controllers.split(","), PurePosixPath(path.lstrip("/")))
    return groups


def _left_in(group: Path, version: _Version) -> int:
    limit = int((group / version.limit).read_text())
    used = int((group / version.usage).read_text())
    with suppress(OSError):  # some sandboxes keep no statistics
        statistics = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        used -= sum(int(statistics.get(name, 0)) for name in version.file_cache)
    return limit - used
