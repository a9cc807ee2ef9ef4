import math

import pytest

from arcspan.system import quotas
from arcspan.system.threads import usable_cores

VERSION_1 = {
    "cpu,cpuacct/cpu.cfs_quota_us": "50000",
    "cpu,cpuacct/cpu.cfs_period_us": "100000",
    "cpu,cpuacct/job/cpu.cfs_quota_us": "-1",
    "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
    "memory/job/memory.limit_in_bytes": "3000",
}
VERSION_2 = {
    "job/cpu.max": "50000 100000",
    "job/step/cpu.max": "max 100000",
    "job/memory.max": "max",
    "job/step/memory.max": "3000",
}


@pytest.fixture
def groups(tmp_path, monkeypatch):
    monkeypatch.setattr(quotas, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(quotas, "GROUPS", tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("memberships", "files"),
    [("4:memory:/job\n2:cpu,cpuacct:/job\n0::/", VERSION_1), ("0::/job/step", VERSION_2)],
)
def test_the_tightest_limit_of_any_enclosing_group_holds(groups, memberships, files):
    for name, content in (files | {"memberships": memberships}).items():
        (groups / name).parent.mkdir(parents=True, exist_ok=True)
        (groups / name).write_text(content + "\n")
    assert (quotas.core_quota(), usable_cores(), quotas.memory_quota()) == (0.5, 1, 3000)


def test_a_system_without_groups_has_no_quota(groups):
    assert quotas.core_quota() == math.inf and quotas.memory_quota() > 10**8
