"""Time training beside scikit-learn, YDF, LightGBM and Weka's J48, each in a process of its own."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import numpy as np

from benchmarks.contenders import install
from benchmarks.datasets import Problem, generated, public
from benchmarks.report import print_table

OURS = ("cart", "id3", "c45", "auto")
PEERS = ("scikit-learn", "ydf", "lightgbm", "j48")
PUBLIC_TABLES = ("adult", "letter")
_WORKER = Path(__file__).parent / "peers/learners.py"


@dataclass(frozen=True)
class Case:
    """A table, given the number of rows that was asked for, and a limit of depth or 0."""

    make: Callable[[int], Problem]
    max_depth: int = 0


CASES = {
    "two-classes": Case(generated),
    "depth-30": Case(generated, 30),
    "many-classes": Case(partial(generated, n_classes=10)),
    "regression": Case(partial(generated, n_classes=0)),
    "wide": Case(lambda n_rows: generated(n_rows // 25, n_features=500)),
    "categorical": Case(partial(generated, n_levels=30)),
    "missing": Case(partial(generated, missing=0.3)),
}


def applies(learner: str, problem: Problem, case: Case) -> bool:
    if learner == "lightgbm":  # with more classes it grows a tree for each
        return problem.n_classes <= 2
    if learner == "j48" and case.max_depth:
        return False
    return problem.n_classes > 0 or learner not in ("id3", "c45", "j48")


def run(learner: str, table: Path, max_depth: int) -> dict[str, float]:
    python = sys.executable if learner in OURS else install("learners") / "python"
    command = [str(part) for part in (python, _WORKER, learner, table, max_depth)]
    result: dict[str, float] = json.loads(subprocess.check_output(command).splitlines()[-1])
    return result


def measure(
    name: str, case: Case, learners: Sequence[str], n_rows: int, n_rounds: int
) -> Iterator[dict[str, str]]:
    """One line for each learner. They take turns, so that noise hits all alike."""
    problem = case.make(n_rows)
    runs: dict[str, list[dict[str, float]]] = {
        learner: [] for learner in learners if applies(learner, problem, case)
    }
    with TemporaryDirectory() as folder:
        table = Path(folder, "table.npz")
        np.savez(table, values=problem.values, nominal=problem.nominal, y=problem.y)
        for learner in [*runs] * n_rounds:
            runs[learner].append(run(learner, table, case.max_depth))
            click.echo(f"{name}, {learner}: {runs[learner][-1]['seconds']:.3f} s", err=True)

    seconds = {learner: median(each["seconds"] for each in runs[learner]) for learner in runs}
    for learner, results in runs.items():
        rival = seconds.get("c45" if learner == "j48" else "cart") if learner in PEERS else None
        yield {
            "case": name,
            "table": "{:,} × {}".format(*problem.values.shape),
            "learner": f"dtcore {learner}" if learner in OURS else learner,
            "seconds": f"{seconds[learner]:.3f}",
            "÷ dtcore": f"{seconds[learner] / rival:.1f}" if rival else "",
            "CPU seconds": f"{median(each['cpu'] for each in results):.3f}",
            "leaves": f"{results[0]['leaves']:,}",
            "memory": f"{max(each['bytes'] for each in results) / problem.values.nbytes:.2f}",
        }


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--rows", "n_rows", default=100_000, type=click.IntRange(1000))
@click.option("--rounds", "n_rounds", default=1, type=click.IntRange(1))
@click.option(
    "--case",
    "names",
    multiple=True,
    type=click.Choice([*CASES, *PUBLIC_TABLES]),
    help="Only this case; may be repeated.",
)
@click.option(
    "--learner",
    "learners",
    multiple=True,
    default=OURS + PEERS,
    type=click.Choice(OURS + PEERS),
    help="Only this learner; may be repeated.",
)
@click.option(
    "--tables",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with adult.csv, letter.csv and their index.json.",
)
def main(
    n_rows: int, n_rounds: int, names: Sequence[str], learners: Sequence[str], tables: Path | None
) -> None:
    if "j48" in learners and not shutil.which("java"):
        click.echo("Leaving out j48, which needs Java.", err=True)
        learners = [learner for learner in learners if learner != "j48"]
    cases = dict(CASES)
    if tables:
        cases |= {name: _public_case(tables, name) for name in PUBLIC_TABLES}
    if lacking := set(names) - set(cases):
        raise click.UsageError(f"--case {min(lacking)} needs --tables.")
    lines = [
        line
        for name in names or cases
        for line in measure(name, cases[name], learners, n_rows, n_rounds)
    ]
    if not lines:
        raise click.UsageError("None of these learners takes these cases.")
    print_table(f"Training, median of {n_rounds}", lines)


def _public_case(folder: Path, name: str) -> Case:
    return Case(lambda _: public(folder, name))


if __name__ == "__main__":
    main()
