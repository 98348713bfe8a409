"""Bodies that are within the limit on bytes, but that would take far more to hold."""

import gzip
import re
from pathlib import Path

import orjson
import pytest

from dtcore.store import Store
from tests import trees
from tests.server import serve

N_BYTES = 31_000_000


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs a process's peak memory")
def test_they_are_refused_before_they_are_built(tmp_path):
    Store(tmp_path).publish(trees.marked(1.0), "m")
    with serve(tmp_path) as server:
        for route, form, item in [
            ("/predict", b'{"instances":[%b{}]}', b"{},"),
            ("/predict", b'{"features":{"x":1,"more":[%b0]}}', b"[],"),
            ("/explain", b'{"features":{"x":1,"more":[%b0]}}', b'"ab",'),
            ("/v2/models/m/infer", b'{"inputs":[],"more":[%b0]}', b"{},"),
            ("/v2/models/m/infer", b'{"inputs":[{"datatype":"INT8","data":[%b0]}]}', b"0,"),
        ]:
            body = gzip.compress(form % (item * (N_BYTES // len(item))), 1)
            answer = server.post(route, data=body, headers={"Content-Encoding": "gzip"})
            assert (answer.status_code, answer.headers["X-Error-Code"]) == (413, "body_too_large")
        status = Path(f"/proc/{server.workers()[0]}/status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 300_000


def test_the_largest_plain_batch_is_still_answered(start, tmp_path):
    features = [trees.numeric(f"x{index}") for index in range(60)]
    Store(tmp_path).publish(trees.build(trees.mean(1.0), features, trees.numeric("y")), "m")
    rows = [{feature.name: 1 for feature in features}] * 50_000
    assert start().post("/predict", data=orjson.dumps({"instances": rows})).status_code == 200
