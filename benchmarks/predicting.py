"""Time predictions for whole tables beside scikit-learn and pandas, and the quick commands."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import joblib
import numpy as np
import pandas as pd
import polars as pl
import psutil
from sklearn.tree import DecisionTreeClassifier

import dtcore
from benchmarks.datasets import Dataset, continuous
from benchmarks.report import print_table
from dtcore.sklearn import from_sklearn

N_FEATURES = 20
_DTCORE = (sys.executable, "-m", "dtcore.cli")
_PEER = (sys.executable, Path(__file__).parent / "peers/batch_predict.py")


def take_turns(calls: list[Callable[[], object]], n_rounds: int) -> list[tuple[float, float]]:
    """The median seconds and CPU seconds of each call."""
    times = np.empty((n_rounds, len(calls), 2))
    for turn, at in np.ndindex(n_rounds, len(calls)):
        start, cpu = time.perf_counter(), time.process_time()
        calls[at]()
        times[turn, at] = time.perf_counter() - start, time.process_time() - cpu
    return [(seconds, cpu) for seconds, cpu in np.median(times, axis=0)]


def in_memory(known: Dataset, new: Dataset, n_rounds: int) -> Iterator[dict[str, str]]:
    frame = pd.DataFrame(new.columns())[new.names]
    for depth in (3, 8, None):
        fit = DecisionTreeClassifier(max_depth=depth, random_state=0).fit
        peer = fit(known.values, known.labels)
        model = from_sklearn(peer, known.names)
        inputs = {
            "array": (new.values,) * 2,
            "float32 array": (new.values.astype(np.float32),) * 2,
            "frame": (frame, frame.to_numpy()),
            "dict": (new.columns(), new.values),
        }
        for form, (ours, theirs) in inputs.items():
            calls = [partial(model.predict, ours), partial(peer.predict, theirs)]
            if not np.array_equal(*(call() for call in calls)):
                raise click.ClickException(f"The predictions differ for the {form}.")
            (seconds, cpu), (peer_seconds, peer_cpu) = take_turns([*calls], n_rounds)
            yield {
                "depth": str(model.depth),
                "leaves": f"{model.n_leaves:,}",
                "input": form,
                "dtcore ms": f"{seconds * 1000:.0f}",
                "scikit-learn ms": f"{peer_seconds * 1000:.0f}",
                "speed-up": f"{peer_seconds / seconds:.1f}",
                "in CPU time": f"{peer_cpu / cpu:.1f}",
            }


def run(*command: object) -> tuple[float, int]:
    """A command's seconds, and the most resident bytes that it was seen to hold."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
    if process.returncode:
        raise click.ClickException(f"{command} failed.")
    return time.perf_counter() - start, peak


def from_files(known: Dataset, new: Dataset, folder: Path) -> Iterator[dict[str, str]]:
    peer = DecisionTreeClassifier(max_depth=8, random_state=0)
    peer.fit(pd.DataFrame(known.values, columns=known.names), known.labels)
    joblib.dump(peer, folder / "tree.joblib")
    from_sklearn(peer).save(folder / "tree.json")
    data, ours, theirs = (folder / f"{name}.csv" for name in ("data", "ours", "theirs"))
    for n_rows in (len(new.values) // 4, len(new.values)):
        pl.DataFrame(new.values[:n_rows], new.names).write_csv(data, float_precision=4)
        seconds, peak = run(*_DTCORE, "predict", folder / "tree.json", data, "--output", ours)
        peer_seconds, peer_peak = run(*_PEER, folder / "tree.joblib", data, theirs)
        first, second = (pl.read_csv(file, columns=["prediction"]) for file in (ours, theirs))
        if not first.equals(second):
            raise click.ClickException("The files' predictions differ.")
        yield {
            "rows": f"{n_rows:,}",
            "dtcore s": f"{seconds:.2f}",
            "pandas + scikit-learn s": f"{peer_seconds:.2f}",
            "speed-up": f"{peer_seconds / seconds:.1f}",
            "dtcore MB": f"{peak / 1e6:.0f}",
            "their MB": f"{peer_peak / 1e6:.0f}",
        }


def quick_commands(folder: Path, n_rounds: int) -> Iterator[dict[str, str]]:
    model, store = dtcore.load(folder / "tree.json"), folder / "models"
    for _ in range(n_rounds + 1):
        dtcore.Store(str(store)).publish(model, "tree")
    commands: dict[str, Callable[[int], list[object]]] = {
        "--help": lambda _: [],
        "versions": lambda _: ["--store", store],
        "promote": lambda turn: ["tree", turn + 2, "--store", store],
    }
    for name, arguments in commands.items():
        seconds = median(run(*_DTCORE, name, *arguments(turn))[0] for turn in range(n_rounds))
        yield {"command": f"dtcore {name}", "seconds": f"{seconds:.2f}"}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--rows", "n_rows", default=1_000_000, type=click.IntRange(1000))
@click.option("--rounds", "n_rounds", default=5, type=click.IntRange(1))
def main(n_rows: int, n_rounds: int) -> None:
    known, new = continuous(50_000, N_FEATURES), continuous(n_rows, N_FEATURES, seed=1)
    title = f"Model.predict on {n_rows:,} rows of {N_FEATURES} features, median of {n_rounds}"
    print_table(title, list(in_memory(known, new, n_rounds)))
    with TemporaryDirectory() as folder:
        print_table("dtcore predict, CSV to CSV", list(from_files(known, new, Path(folder))))
        print_table(f"Starting, median of {n_rounds}", list(quick_commands(Path(folder), n_rounds)))


if __name__ == "__main__":
    main()
