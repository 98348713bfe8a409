from collections import Counter

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import dtcore
from dtcore.sklearn import from_sklearn
from dtcore.store import Store
from dtserve.monitoring.folder import SharedFolder
from dtserve.monitoring.stability import psi
from dtserve.monitoring.window import Window
from tests import trees
from tests.server import serve, wait_for
from tests.trees import build, mean, numeric, split

ROW = {"income": 50_000, "age": 30, "housing": "own"}


def send(client, rows, model="loans", **more):
    return client.post("/predict", json={"model": model, "instances": rows, **more})


def drift(client, model="loans"):
    return client.get(f"/models/{model}/drift").json


def test_nothing_is_claimed_without_traffic(client):
    send(client, [])
    send(client, [ROW], version=1)
    report = drift(client)
    assert (report["version"], report["rows"], report["psi"]) == (1, 0, None)
    assert report["leaves"] == [
        {"leaf": leaf, "training": share, "recent": None}
        for leaf, share in [(1, 0.3), (3, 0.5), (4, 0.2)]
    ]
    assert client.get("/models/nobody/drift").status_code == 404


@pytest.mark.parametrize("size", [1, 7, 120])
@pytest.mark.parametrize("style", ["cart", "auto", "c45"])
def test_shares_agree_with_plain_counting(tmp_path, start, style, size):
    tree = trees.random_tree(5, 6, style=style)
    Store(tmp_path).publish(tree, "m")
    client, rows = start(), trees.as_rows(tree, trees.random_values(tree, 120, missing=0.1))
    for row in rows[::10]:
        row["colour"] = "mauve"
    for row in rows[5::20]:
        row["x"] = "invalid"
    answers = [
        answer
        for at in range(0, 120, size)
        for answer in send(client, rows[at : at + size], "m", unseen="missing", partial=True).json[
            "predictions"
        ]
    ]
    ends = Counter()
    for answer in answers:
        for end in answer.get("blend", [answer] * ("leaf" in answer)):
            ends[end["leaf"]] += end.get("weight", 1) / 114
    report, valid = drift(client, "m"), [row for row in rows if row["x"] != "invalid"]
    assert (report["rows"], report["refused_rows"]) == (114, 6)
    found = {each["leaf"]: each["recent"] for each in report["leaves"] if each["recent"] > 1e-12}
    assert found == pytest.approx(dict(ends))
    for each in report["features"]:
        assert each["missing"] == sum(row[each["name"]] is None for row in valid) / 114
        assert each["unseen"] == 0.1 * (each["name"] == "colour")


def test_unseen_categories_count_in_refused_rows(client):
    boat = ROW | {"housing": "boat"}
    assert client.post("/predict", json={"features": boat}).status_code == 422
    assert send(client, [boat, ROW, ROW]).status_code == 422
    send(client, [boat, ROW], partial=True)
    report = drift(client)
    assert (report["rows"], report["refused_rows"]) == (1, 5)
    assert [each["unseen"] for each in report["features"]] == [0, 0, 0.5]


def _noisy(n_rows, gaps):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n_rows, 3))
    y = x.sum(axis=1) + 2 * rng.normal(size=n_rows) > 1.5
    return np.where(rng.random(x.shape) < gaps, np.nan, x), y


@pytest.mark.parametrize(
    ("n_rows", "gaps", "options"),
    [
        (1_500, 0.1, {}),
        (1_500, 0.3, {"algorithm": "c45"}),
        (1_500, 0.1, {"algorithm": "cart", "prune": "none", "class_weight": "balanced"}),
        (12_000, 0, None),
    ],
)
def test_training_rows_are_steady_and_a_shifted_copy_is_not(tmp_path, start, n_rows, gaps, options):
    x, y = _noisy(n_rows, gaps)
    if options is None:
        fitted = DecisionTreeClassifier(class_weight={0: 1, 1: 9}, random_state=0).fit(x, y)
        model = from_sklearn(fitted, list("abc"))
        assert model.n_leaves > 2_000
    else:
        model = dtcore.train(dict(zip("abc", x.T, strict=True), y=y), "y", **options)
    traffic = {"all": x, "few": x[:300], "shifted": x + 1, "few-shifted": x[:300] + 1}
    for name in traffic:
        dtcore.Store(tmp_path).publish(model, name)
    client, found = start(), {}
    for name, values in traffic.items():
        send(client, _rows(values), name, explain=False)
        found[name] = drift(client, name)["psi"]
    assert found["all"] < 1e-9
    assert found["few"] < 0.1
    assert min(found["shifted"], found["few-shifted"]) > 0.25


def _rows(values):
    return [dict(zip("abc", row, strict=True)) for row in np.where(np.isnan(values), None, values)]


def test_a_rare_leaf_is_not_lost_in_its_large_neighbour():
    root = split("x", 50.0, mean(0.0, 9_900), mean(1.0, 100))
    tree = build(root, [numeric("x")], numeric("y"))
    textbook = (0.8 - 0.99) * np.log(0.8 / 0.99) + (0.2 - 0.01) * np.log(0.2 / 0.01)
    assert psi(tree, np.array([0, 8e4, 2e4])) == pytest.approx(textbook, rel=1e-3)


def test_each_live_version_starts_afresh_but_a_trial_changes_nothing(store, client):
    store.publish(trees.loans(40_000.0), "loans")
    send(client, [ROW] * 3)
    store.promote("loans", 2, shadow=True)
    store.rollback("loans")
    assert drift(client)["rows"] == 3
    store.promote("loans", 2)
    store.rollback("loans")
    assert drift(client)["rows"] == 0


def test_a_shift_shows_after_months_and_files_stay_few():
    folder = SharedFolder()
    window = Window(folder, "m", "first", 2)
    for now in range(0, 9_000_000, 30_000):
        window.add(np.array([1e6, 0]), now)
    assert window.total(now + 4_000).tolist() == [1_000, 0]
    window.add(np.array([400.0, 400]), now + 4_000)
    assert window.total(now + 4_000).tolist() == [1_000, 400]
    window.add(np.array([900.0, 900]), now + 5_000)
    assert window.total(now + 5_000).tolist() == [1_300, 1_300]
    assert sum(file.stat().st_size for file in folder.path.iterdir()) < 1_000
    for swap in range(20):
        Window(folder, "m", str(swap), 2).add(np.ones(2), now)
    assert len(list(folder.path.glob("*.window"))) == 2


def test_workers_add_up_and_outlive_a_kill(store, tmp_path):
    with serve(tmp_path, "--workers", "2") as server:
        (first, one), (_, other) = server.lines().items()
        for line in [one] * 5 + [other] * 3:
            line.call("/predict", {"features": ROW})
        wait_for(lambda: other.call("/models/loans/drift")[1]["rows"] == 8)
        first.kill()
        other.call("/predict", {"features": ROW})
        assert other.call("/models/loans/drift")[1]["rows"] == 9
        one.close()
        other.close()
