from functools import partial

import numpy as np
import pytest

from gpuclust.backend import cgroups, memory

MB = 1 << 20
V1 = {
    "memory.limit_in_bytes": 500 * MB,
    "memory.usage_in_bytes": 450 * MB,
    "memory.stat": f"inactive_file 1\ntotal_inactive_file {30 * MB}\ntotal_active_file {20 * MB}",
}
V2 = {
    "memory.max": 500 * MB,
    "memory.current": 450 * MB,
    "memory.stat": f"file {90 * MB}\ninactive_file {30 * MB}\nactive_file {20 * MB}",
}


@pytest.mark.parametrize(
    ("membership", "groups"),
    [
        ("4:memory:/jobs/7\n0::/", {"memory/jobs/7": V1}),
        ("4:cpu,memory:/docker/abc", {"memory": V1}),
        ("0::/", {"": V2}),
        ("0::/jobs/7", {"jobs": V2, "jobs/7": V2 | {"memory.max": "max"}}),
        ("0::/jobs/7", {"jobs": V2 | {"memory.max": 900 * MB}, "jobs/7": V2}),
    ],
)
def test_the_budget_is_half_of_what_the_tightest_group_has_left(
    tmp_path, monkeypatch, membership, groups
):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"{membership}\n")
    for group, entries in groups.items():
        (folder := tmp_path / "sys/fs/cgroup" / group).mkdir(parents=True)
        for name, value in entries.items():
            (folder / name).write_text(f"{value}\n")
    monkeypatch.setattr(cgroups, "allowances", partial(cgroups.allowances, tmp_path))
    assert memory.free(np) == 100 * MB
    assert memory.budget(np, 400 * MB) == 50 * MB


def test_a_system_without_groups_has_no_limit(tmp_path):
    assert list(cgroups.allowances(tmp_path)) == []
