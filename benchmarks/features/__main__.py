"""Time every feature at three sizes, beside a peer or, in brackets, a baseline."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

import click

from benchmarks.features.table import CASES, line
from benchmarks.report import print_table


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option(
    "--case",
    "starts",
    multiple=True,
    metavar="TEXT",
    help="Only the cases whose names start so; may be repeated.",
)
@click.option("--scale", default=1.0, type=click.FloatRange(0.1), help="A factor for every size.")
def main(starts: Sequence[str], scale: float) -> None:
    names = [name for name in CASES if name.startswith(tuple(starts) or "")]
    if not names:
        raise click.UsageError(f"No case starts so. They are: {'; '.join(CASES)}.")
    # Each case has a process of its own, so that none finds memory that another has freed.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([line.__module__])
    lines = []
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for name in names:
            lines.append(pool.submit(line, name, scale).result())
            click.echo(" | ".join(lines[-1].values()), err=True)
    print_table("Every feature, at a hundredth, a tenth and the whole of its size", lines)


if __name__ == "__main__":
    main()
