"""The serving benchmark counts only right answers."""

import os
import shutil

import pytest

from benchmarks import contenders
from benchmarks.datasets import continuous
from benchmarks.load import Call, send_load
from benchmarks.server import free_port, running

pytestmark = pytest.mark.skipif(
    not (shutil.which("wrk") and shutil.which("taskset")), reason="needs Linux and wrk"
)


def test_each_answer_is_checked_against_its_own_request(tmp_path):
    data, port, cpu = continuous(200, 4), free_port(), min(os.sched_getaffinity(0))
    ours = contenders.dtserve(data, data.values.tolist(), port, tmp_path)
    right = ours.calls
    swapped = [Call(a.body, b.expected) for a, b in zip(right, reversed(right), strict=True)]
    with running(ours, port, tmp_path, cpu) as server:
        good, bad = (send_load(server.url, calls, 1, cpu) for calls in (right, swapped))
    assert good.requests > good.failed == 0
    assert bad.requests > bad.failed > 0
