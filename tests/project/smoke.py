"""One pass through the product, which needs nothing but the package and its extras.

`.ci/versions` runs it on the oldest and the newest dependencies. With `--no-server` it leaves out
what needs POSIX. A warning from the project's own modules is an error.
"""

import csv
import gzip
import json
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import warnings
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl

import dtcore
from dtcore.cli import main as command
from dtcore.sklearn import TreeClassifier, from_sklearn

ROW = {"income": 21_000.5, "kind": "rent", "opened": "2021-03-04"}


def loans(n_rows=600):
    rng = np.random.default_rng(0)
    income, kind = rng.uniform(1e4, 9e4, n_rows).round(2), rng.choice(["rent", "öwn"], n_rows)
    is_bad = (income < 40_000) & (kind == "rent") ^ (rng.random(n_rows) < 0.03)
    return pl.DataFrame(
        {
            "income": pl.Series(np.where(rng.random(n_rows) < 0.05, np.nan, income)).fill_nan(None),
            "kind": kind,
            "opened": np.datetime64("2020-01-01") + rng.integers(900, size=n_rows).astype("m8[D]"),
            "bad": np.where(is_bad, "yes", "no"),
        }
    )


def run(*words):
    assert not command(list(words), standalone_mode=False), words


def read_every_format(frame):
    european = frame.with_columns(
        pl.col("income").cast(pl.String).str.replace(".", ",", literal=True),
        pl.col("opened").dt.strftime("%d %b %Y"),
    )
    frame.write_csv("loans.csv")
    frame.write_parquet("loans.parquet")
    frame.write_ndjson("loans.jsonl")
    Path("loans.gz").write_bytes(gzip.compress(european.write_csv(separator=";").encode("utf-16")))
    sources = (frame, "loans.csv", "loans.parquet", "loans.jsonl", "loans.gz")
    assert len({str(dtcore.train(data, "bad", algorithm="c45")) for data in sources}) == 1


def train_and_release():
    run("train", "loans.csv", "--target", "bad", "--folds", "3")
    run("train", "loans.csv", "--target", "bad", "--algorithm", "cart", "--promote")
    run("compare", "loans@1", "loans@2", "loans.csv")
    run("rollback", "loans")
    run("evaluate", "loans", "loans.parquet")
    run("predict", "loans", "loans.csv", "--explain", "--output", "answers.csv")
    for format in ("svg", "rules", "sql"):
        run("export", "loans", "--format", format, "--output", f"loans.{format}")
    model = dtcore.Store("models").load("loans")
    with Path("answers.csv").open(encoding="utf-8") as answers:
        written = [row["prediction"] for row in csv.DictReader(answers)]
    assert written == model.predict("loans.csv").tolist()
    assert model.scores["auc"] > 0.85
    assert model.explain(ROW)["prediction"] == "yes"


def use_scikit_learn():
    from sklearn.tree import DecisionTreeClassifier

    values = np.random.default_rng(0).integers(9, size=(200, 3)).astype(float)
    y = values[:, 0] > values[:, 1]
    theirs = DecisionTreeClassifier(max_depth=3).fit(values, y)
    assert (from_sklearn(theirs).predict(values) == theirs.predict(values)).all()
    assert TreeClassifier().fit(values, y).score(values, y) == 1


@contextmanager
def server():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path, body=None):
        data = None if body is None else json.dumps(body).encode()
        with opener.open(f"http://127.0.0.1:{port}{path}", data, timeout=20) as response:
            return response.read()

    flags = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1", "--decision-log", "log"]
    with subprocess.Popen([Path(sys.executable).with_name("dtserve"), *flags]) as process:
        try:
            for _ in range(300):
                with suppress(OSError):
                    call("/health/ready")
                    break
                time.sleep(0.1)
            yield call
        finally:
            process.terminate()
    assert process.returncode == 0


def serve():
    inputs = [
        {"name": name, "shape": [300], "data": [value] * 300}
        | {"datatype": "FP64" if name == "income" else "BYTES"}
        for name, value in ROW.items()
    ]
    with server() as call:
        assert json.loads(call("/predict", {"features": ROW}))["prediction"] == "yes"
        assert json.loads(call("/explain", {"features": ROW}))["reasons"]
        assert call("/predict", {"instances": [ROW] * 300}).count(b'"path"') == 300
        outputs = json.loads(call("/v2/models/loans/infer", {"inputs": inputs}))["outputs"]
        assert outputs[0]["data"] == ["yes"] * 300
        assert b"dtserve_requests_total" in call("/metrics")
        assert "/predict" in json.loads(call("/openapi.json"))["paths"]
    run("replay", "log")


def main():
    warnings.filterwarnings("error", module="dtcore|dtserve")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        read_every_format(loans())
        train_and_release()
        use_scikit_learn()
        if "--no-server" not in sys.argv:
            serve()
    print("The smoke test passed.")


if __name__ == "__main__":
    main()
