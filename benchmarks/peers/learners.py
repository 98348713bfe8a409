"""Time one learner on one table: learners.py LEARNER TABLE.npz MAX_DEPTH (0 for no limit).

Each learner first puts the table in the form that it likes best, which is not timed, and returns
the call that is. Prints the times, the leaves and the peak of extra memory as JSON.
"""

import json
import os
import re
import sys
import time
from functools import partial
from importlib.resources import files
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

CPUS = len(os.sched_getaffinity(0))
LEAST_SECONDS = 1.0


def as_frame(values, nominal):
    return pd.DataFrame(
        {
            f"x{at}": pd.Series(column).astype("Int64").astype("category") if is_nominal else column
            for at, (column, is_nominal) in enumerate(zip(values.T, nominal, strict=True))
        }
    )


def ours(values, nominal, y, depth, **options):
    import dtcore

    frame = as_frame(values, nominal).assign(y=y)
    task = "regression" if y.dtype.kind == "f" else "classification"
    return lambda: dtcore.train(frame, "y", task=task, max_depth=depth, **options).n_leaves


def scikit_learn(values, nominal, y, depth):
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    tree = DecisionTreeRegressor if y.dtype.kind == "f" else DecisionTreeClassifier
    x = np.asfortranarray(values, np.float32)
    return lambda: tree(max_depth=depth, random_state=0).fit(x, y).get_n_leaves()


def yggdrasil(values, nominal, y, depth):
    import ydf

    ydf.verbose(0)
    data = {"y": y}
    for at, column in enumerate(values.T):
        if nominal[at]:
            data[f"x{at}"] = np.where(np.isnan(column), b"", b"L" + column.astype("S8"))
        else:
            data[f"x{at}"] = column.astype(np.float32)
    learner = ydf.CartLearner(
        label="y",
        task=ydf.Task.REGRESSION if y.dtype.kind == "f" else ydf.Task.CLASSIFICATION,
        max_depth=depth + 1 if depth else -1,  # its root has depth 1
        min_examples=1,
        min_vocab_frequency=1,
        validation_ratio=0.0,  # no pruning
        num_threads=CPUS,
    )
    return lambda: (learner.train(data).num_nodes() + 1) // 2


def lightgbm(values, nominal, y, depth):
    import lightgbm as lgb

    settings = {
        "objective": "regression",  # on 0 and 1 this splits as Gini does
        "max_depth": depth or -1,
        "num_leaves": 131_072,  # the most that it allows
        "histogram_pool_size": 1024,  # MB; or it sets 10 GB aside for those leaves
        "min_data_in_leaf": 1,
        "min_gain_to_split": 1e-9,  # or rounding splits pure nodes
        "num_threads": CPUS,
        "verbose": -1,
    }
    x, categorical = np.asfortranarray(values, np.float32), np.flatnonzero(nominal).tolist()

    def fit():
        data = lgb.Dataset(x, y, categorical_feature=categorical)
        booster = lgb.train(settings, data, 1, keep_training_booster=True)
        return partial(_count_leaves, booster)

    return fit


def _count_leaves(booster):
    return int(re.search(r"num_leaves=(\d+)", booster.model_to_string())[1])


def j48(values, nominal, y, depth):
    import jpype

    if not jpype.isJVMStarted():
        jpype.startJVM(
            "--add-opens=java.base/java.lang=ALL-UNNAMED",
            "-Dweka.packageManager.offline=true",
            f"-DWEKA_HOME={Path(sys.prefix, 'wekafiles')}",
            classpath=[str(files("weka") / "lib/weka.jar")],
        )
    attribute, instance = map(jpype.JClass, ("weka.core.Attribute", "weka.core.DenseInstance"))
    java_list, rows = jpype.JClass("java.util.ArrayList"), np.column_stack([values, y])
    attributes = [
        attribute(f"x{at}", java_list([str(level) for level in range(int(np.nanmax(column)) + 1)]))
        if is_nominal
        else attribute(f"x{at}")
        for at, (column, is_nominal) in enumerate(zip(rows.T, [*nominal, True], strict=True))
    ]
    data = jpype.JClass("weka.core.Instances")("table", java_list(attributes), len(rows))
    for row in jpype.JArray.of(rows):
        data.add(instance(1.0, row))
    data.setClassIndex(len(nominal))

    def fit():
        tree = jpype.JClass("weka.classifiers.trees.J48")()
        tree.buildClassifier(data)
        return tree.measureNumLeaves()

    return fit


LEARNERS = {
    "cart": partial(ours, algorithm="cart", prune="none"),
    "id3": partial(ours, algorithm="id3"),
    "c45": partial(ours, algorithm="c45"),
    "auto": ours,
    "scikit-learn": scikit_learn,
    "ydf": yggdrasil,
    "lightgbm": lightgbm,
    "j48": j48,
}


def memory(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def main(name, path, depth):
    table, learner = np.load(path), partial(LEARNERS[name], depth=int(depth) or None)
    values, nominal, y = table["values"], table["nominal"], table["y"]
    some = slice(None, None, max(len(y) // 1000, 1))
    learner(values[some], nominal, y[some])()  # imports and compilation are not timed
    fit = learner(values, nominal, y)

    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before, peak, seconds = memory("VmRSS"), None, []
    cpu = time.process_time()
    while sum(seconds) < LEAST_SECONDS:
        start = time.perf_counter()
        leaves = fit()
        seconds.append(time.perf_counter() - start)
        peak = peak or memory("VmHWM")
    cpu = (time.process_time() - cpu) / len(seconds)
    leaves = int(leaves() if callable(leaves) else leaves)
    print(
        json.dumps(
            {"seconds": median(seconds), "cpu": cpu, "leaves": leaves, "bytes": peak - before}
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
