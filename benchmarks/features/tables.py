"""Whole tables through a tree: from Python, and by `predict`, `evaluate` and `compare`."""

import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import joblib

from benchmarks.datasets import Problem
from benchmarks.features.case import Call, Case, Pair, Prepare
from benchmarks.features.inputs import Shape, command, frame, gaps, plain, twins
from benchmarks.features.learning import many_classes, wide
from benchmarks.peers import table_script

_PEER = "Polars + scikit-learn"
_DEPTH = 10


def _in_memory(shape: Shape) -> Prepare:
    def prepare(n_rows: int, _: ExitStack) -> Pair:
        (model, peer), values = twins(shape(10_000), _DEPTH), shape(n_rows).values
        return Pair(partial(model.predict, values), partial(peer.predict, values))

    return prepare


def _from_file(name: str, shape: Shape, warm: bool, size: int, _: ExitStack) -> Pair:
    problem, trees = shape(size), ["first", "second"][: 2 if name == "compare" else 1]
    known = Problem(problem.values[:10_000], problem.nominal, problem.y[:10_000])
    for tree, depth in zip(trees, (_DEPTH, _DEPTH - 2), strict=False):
        model, peer = twins(known, depth)
        model.save(f"{tree}.json")
        joblib.dump(peer, f"{tree}.joblib")
    frame(problem).write_csv("table.csv", float_precision=4)
    ours = [name, *(f"{tree}.json" for tree in trees), "table.csv"]
    ours += ["--output", "out.csv"] if name == "predict" else []
    theirs = [name, *(f"{tree}.joblib" for tree in trees), "table.csv"]
    if warm:
        return Pair(partial(command, *ours), partial(table_script.main, *theirs))
    return Pair(_process("-m", "dtcore.cli", *ours), _process(table_script.__file__, *theirs))


def _process(*arguments: str) -> Call:
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def _command(name: str, shape: Shape, largest: int, unit: str, prefix: str = "") -> list[Case]:
    """As users run it, and in a process that has its imports done, which shows the growth."""
    return [
        Case(
            f"{prefix}dtcore {name}{end}",
            largest,
            unit,
            _PEER,
            partial(_from_file, name, shape, warm),
        )
        for end, warm in (("", False), (", warm", True))
    ]


CASES = [
    Case("Model.predict", 1_000_000, "rows", "scikit-learn", _in_memory(plain)),
    *_command("predict", plain, 500_000, "rows"),
    *_command("evaluate", plain, 500_000, "rows"),
    *_command("compare", plain, 500_000, "rows"),
]

AWKWARD = [
    *_command("predict", wide, 2_000, "columns", "wide: "),
    *_command("evaluate", many_classes, 500, "classes", "classes: "),
    Case("50% missing: Model.predict", 1_000_000, "rows", "scikit-learn", _in_memory(gaps)),
]
