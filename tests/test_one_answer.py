"""The same decimals get one answer, whatever their type and whichever way they come in."""

import json
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.tree import DecisionTreeClassifier

import dtcore
from dtcore.cli import main
from dtcore.model.format import dumps
from dtcore.sklearn import TreeClassifier, TreeRegressor, from_sklearn
from dtserve import create_app

NAMES = ["a", "b", "c"]
pytestmark = pytest.mark.filterwarnings("ignore::dtcore.DataWarning")


def table():
    """Short decimals with gaps, of which one column can stand in for another, and classes."""
    rng = np.random.default_rng(0)
    x = rng.integers(1, 12, (300, 3))
    x[:, 1] = x[:, 0] + rng.integers(0, 2, 300)
    y = np.where(x[:, 0] + x[:, 2] + rng.normal(size=300) > 12, "high", "low")
    x = x / [10, 100, 1000]
    x[rng.random(x.shape) < 0.08] = np.nan
    return x, y


def by_name(x):
    return dict(zip(NAMES, x.T, strict=True))


def decimals(x):
    return x.astype(str).astype(np.float64)


def on_the_thresholds(model, x):
    """The rows, and more whose values are the float32s at and beside each threshold."""
    rng, nodes, more = np.random.default_rng(1), model.tree.nodes, x.astype(np.float32)
    for at, column in enumerate(more.T):
        cuts = nodes.threshold[(nodes.feature == at) & np.isfinite(nodes.threshold)]
        cuts = cuts.astype(np.float32)
        beside = (np.nextafter(cuts, np.float32(end)) for end in (-1, 9))
        column[:] = rng.choice(np.concatenate([cuts, cuts, *beside, [np.nan]]), len(column))
    return np.vstack([x[:100].astype(np.float32), more[:150]])


def in_memory(x):
    """Each way in which Python may hold the same cells."""
    frame = pd.DataFrame(by_name(x))
    return {
        "dict": by_name(x),
        "lists": {name: list(cells) for name, cells in by_name(x).items()},
        "masked": {name: np.ma.masked_invalid(cells) for name, cells in by_name(x).items()},
        "pandas": frame,
        "nullable": frame.astype(x.dtype.name.title()),
        "sparse": frame.astype(pd.SparseDtype(x.dtype)),
        "objects": pd.DataFrame(
            {k: pd.Series(list(v), dtype=object) for k, v in by_name(x).items()}
        ),
        "polars": pl.DataFrame(by_name(x), nan_to_null=True),
    }


def over_v2(client, x):
    datatype, url = f"FP{8 * x.itemsize}", "/v2/models/tree/infer"
    whole = {"name": "rows", "datatype": datatype, "shape": list(x.shape)}
    named = [
        {"name": name, "datatype": datatype, "shape": [len(x)], "data": cells.tolist()}
        for name, cells in by_name(x).items()
    ]
    head = json.dumps({"inputs": [whole | {"parameters": {"binary_data_size": x.nbytes}}]}).encode()
    length = {"Inference-Header-Content-Length": str(len(head))}
    replies = {
        "v2 matrix": client.post(url, json={"inputs": [whole | {"data": x.ravel().tolist()}]}),
        "v2 named": client.post(url, json={"inputs": named}),
        "v2 binary": client.post(url, data=head + x.tobytes(), headers=length),
    }
    return {way: reply.json["outputs"][0]["data"] for way, reply in replies.items()}


def in_sql(model, rows, parquet):
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as duck:
        query = f"SELECT {model.export('sql', dialect='duckdb')} FROM read_parquet(?)"
        found = {"duckdb": duck.execute(query, [str(parquet)]).fetchall()}
    with closing(sqlite3.connect(":memory:")) as lite:
        lite.execute("CREATE TABLE t (a REAL, b REAL, c REAL)")
        lite.executemany("INSERT INTO t VALUES (:a, :b, :c)", rows)
        query = f"SELECT {model.export('sql', dialect='sqlite')} FROM t"
        found["sqlite"] = lite.execute(query).fetchall()
    return {engine: [answer for [answer] in answers] for engine, answers in found.items()}


@pytest.mark.parametrize("algorithm", ["auto", "cart", "c45", "id3", "imported"])
def test_every_interface_gives_one_answer(algorithm, tmp_path):
    x, y = table()
    if algorithm == "imported":
        fitted = DecisionTreeClassifier(max_depth=5, random_state=0).fit(x, y)
        model = from_sklearn(fitted, NAMES, target="y")
    else:
        depth = {} if algorithm == "auto" else {"max_depth": 4}
        model = dtcore.train(
            by_name(x.astype(np.float32)) | {"y": y}, "y", algorithm=algorithm, **depth
        )
    assert model.n_leaves > 2
    dtcore.Store(tmp_path / "store").publish(model, "tree")
    client = create_app(store=tmp_path / "store").test_client()
    narrow = on_the_thresholds(model, x)
    rows = pl.DataFrame(by_name(decimals(narrow)), nan_to_null=True).to_dicts()
    expected = [model.decide(row)["prediction"] for row in rows]
    if algorithm == "imported":
        assert fitted.predict(narrow).tolist() == expected
    served = client.post("/models/tree/predict", json={"instances": rows}).json["predictions"]
    assert [answer["prediction"] for answer in served] == expected

    for cells in (narrow, decimals(narrow)):
        held, file, output = in_memory(cells), tmp_path / "in.parquet", tmp_path / "out.csv"
        held["polars"].write_parquet(file)
        held |= {"array": cells, "columns": np.asfortranarray(cells), "file": file}
        held["mixed"] = by_name(cells) | {"b": decimals(narrow[:, 1])}
        found = {way: model.predict(data).tolist() for way, data in held.items()}
        found["decide"] = [model.decide(pd.Series(row, NAMES))["prediction"] for row in cells]
        words = ["predict", "tree", file, "--store", tmp_path / "store", "--output", output]
        assert CliRunner().invoke(main, list(map(str, words))).exit_code == 0
        found["command"] = pl.read_csv(output)["prediction"].to_list()
        found |= over_v2(client, cells) | in_sql(model, rows, file)
        assert [way for way, answers in found.items() if answers != expected] == []
        report = model.evaluate(by_name(cells) | {"y": expected})
        assert report.get("scores", report)["accuracy"] == 1


def test_float32_trains_the_tree_of_its_decimals(tmp_path):
    x, y = table()
    options = {"algorithm": "c45", "missing": ["0.3"], "categorical": ["c"]}
    expected = dumps(dtcore.train(by_name(x) | {"y": y}, "y", **options).tree)
    held = {
        way: {n: data[n] for n in NAMES} | {"y": y}
        for way, data in in_memory(x.astype("f4")).items()
    }
    held["file"] = tmp_path / "in.parquet"
    pl.DataFrame(held["polars"]).write_parquet(held["file"])
    held["categories"] = held["pandas"] | {"c": held["pandas"]["c"].astype("category")}
    trees = {way: dtcore.train(data, "y", **options).tree for way, data in held.items()}
    assert [way for way, tree in trees.items() if dumps(tree) != expected] == []


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_the_estimators_read_features_targets_and_weights_as_decimals(dtype):
    x, y = table()
    narrow, amounts = x.astype(dtype), np.where(y == "high", 0.7, 0.1)
    classifier = TreeClassifier(algorithm="c45").fit(x, y)
    for cells in (narrow, list(narrow)):
        np.testing.assert_array_equal(classifier.predict_proba(cells), classifier.predict_proba(x))
    wide = TreeRegressor(max_depth=3).fit(x, amounts, amounts)
    same = TreeRegressor(max_depth=3).fit(narrow, amounts.astype(dtype), amounts.astype(dtype))
    assert dumps(same.model_.tree) == dumps(wide.model_.tree)
