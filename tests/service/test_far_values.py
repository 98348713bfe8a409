"""A tested value that is beyond the range of training by more than that range's width."""

import pytest

from dtcore.model.answers import decide
from dtcore.store import Store
from dtserve.served import Served
from tests import trees
from tests.service.monitoring.test_metrics import values
from tests.service.test_v2 import tensor

WARNING = "'rate' is far outside its range in training, 0 to 0.5."
RATES = {0.2: False, 1.0: False, -0.5: False, 1.01: True, -0.51: True, 25: True}
TREE = trees.build(
    trees.split("rate", 0.3, trees.mean(1), trees.mean(2)),
    [trees.numeric("rate", 0, 0.5), trees.numeric("untested", 0, 1)],
    trees.numeric("y"),
)


@pytest.fixture
def client(start, tmp_path):
    Store(tmp_path).publish(TREE, "m")
    return start()


@pytest.mark.parametrize("n_repeats", [1, 20])
def test_it_is_warned_of_and_counted(client, n_repeats):
    rows = [{"rate": rate, "untested": 1e6} for rate in RATES]
    expected = [[WARNING] if is_far else None for is_far in RATES.values()]
    singly = [client.post("/predict", json={"features": row}).json for row in rows]
    assert [answer.get("warnings") for answer in singly] == expected
    assert [decide(TREE, row).get("warnings") for row in rows] == expected

    batch = client.post("/predict", json={"instances": rows * n_repeats}).json
    assert [answer.get("warnings") for answer in batch["predictions"]] == expected * n_repeats
    inputs = [tensor(name, "FP32", *list(RATES) * n_repeats) for name in rows[0]]
    answer = client.post("/v2/models/m/infer", json={"inputs": inputs}).json
    assert answer["parameters"] == {"warnings": WARNING}
    assert values(client, "out_of_range_total", "feature") == {"rate": 3 + 6 * n_repeats}


def test_a_batch_in_the_wrong_unit_keeps_its_short_cut(client, monkeypatch):
    monkeypatch.delattr(Served, "check")
    rows = [{"rate": rate, "untested": 0, "more": 0} for rate in (25, 0.2)] * 20
    answers = client.post("/predict", json={"instances": rows}).json["predictions"]
    unknown = "Unknown features ignored: 'more'."
    assert [answer["warnings"] for answer in answers] == [[WARNING, unknown], [unknown]] * 20


def test_a_date_can_be_far_too():
    root = trees.split("day", 19_000 * trees.DAY, trees.mean(1), trees.mean(2))
    tree = trees.build(root, [trees.date("day")], trees.numeric("y"))
    assert "warnings" not in decide(tree, {"day": "2026-01-01"})
    assert "2019-04-14 to 2024-10-04" in decide(tree, {"day": "1970-01-01"})["warnings"][0]
