"""How many CPUs this process may really use."""

import math
import os
from functools import cache
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


def available_cpus(cgroup: Path = _CGROUP) -> int:
    """The CPUs in the process's affinity mask, or its container's quota if that is less."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cpus, _quota(cgroup) or cpus)


@cache
def _quota(cgroup: Path) -> int | None:
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = " ".join((cgroup / name).read_text("ascii") for name in files).split()
        except OSError:
            continue
        if quota.isdigit():  # without a quota it reads "max" or "-1"
            return math.ceil(int(quota) / int(period))
    return None
