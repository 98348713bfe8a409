"""Time single predictions over HTTP, beside KServe, MLServer and a bare FastAPI route."""

import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from statistics import median

import click

from benchmarks.contenders import (
    CONTENDERS,
    DEPTH,
    Prepare,
    dtserve,
    dtserve_logging,
    dtserve_shadowed,
)
from benchmarks.datasets import continuous
from benchmarks.load import CONNECTIONS, Round, send_load
from benchmarks.report import print_table
from benchmarks.server import Server, start

N_FEATURES = 19


def two_cpus() -> tuple[int, int]:
    """One for the server and one for the load."""
    if not (shutil.which("wrk") and shutil.which("taskset")) or len(os.sched_getaffinity(0)) < 2:
        raise click.ClickException("This needs Linux, two CPUs and wrk (apt-get install wrk).")
    server_cpu, *_, load_cpu = sorted(os.sched_getaffinity(0))
    return server_cpu, load_cpu


def start_servers(stack: ExitStack, cpu: int, contenders: Sequence[Prepare]) -> list[Server]:
    """Start every contender, ours first. They stop when the stack closes."""
    data = continuous(20_000, N_FEATURES)
    rows = continuous(1_000, N_FEATURES, seed=1).values.round(4).tolist()
    return [start(stack, prepare, data, rows, cpu) for prepare in contenders]


def checked_round(server: Server, seconds: int, cpu: int) -> Round:
    result = send_load(server.url, server.contender.calls, seconds, cpu)
    if result.failed or not result.requests:
        raise click.ClickException(
            f"{server.contender.name} failed {result.failed} of {result.requests} requests."
        )
    return result


def measure(servers: list[Server], n_rounds: int, seconds: int, cpu: int) -> list[dict[str, str]]:
    """One line for each server. They take turns, so that noise hits all alike."""
    for server in servers:
        checked_round(server, 1, cpu)  # to warm up

    rounds: dict[Server, list[Round]] = {server: [] for server in servers}
    cpu_seconds = dict.fromkeys(servers, 0.0)
    for server in servers * n_rounds:
        before = server.cpu_seconds()
        rounds[server].append(checked_round(server, seconds, cpu))
        cpu_seconds[server] += server.cpu_seconds() - before

    rates = {server: [r.requests / r.seconds for r in rounds[server]] for server in servers}
    return [
        {
            "server": server.contender.name,
            "requests/s": f"{median(rates[server]):,.0f}",
            "range": f"{min(rates[server]):,.0f} to {max(rates[server]):,.0f}",
            "dtserve ÷ this": f"{median(rates[servers[0]]) / median(rates[server]):.2f}",
            "CPU µs": f"{cpu_seconds[server] / sum(r.requests for r in results) * 1e6:.0f}",
            "p99 ms": f"{median(r.p99_ms for r in results):.1f}",
            "ready s": f"{server.ready_seconds:.2f}",
            "worker MB": f"{server.worker_bytes() / 1e6:.0f}",
        }
        for server, results in rounds.items()
    ]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--rounds", "n_rounds", default=7, type=click.IntRange(1))
@click.option("--seconds", default=2, type=click.IntRange(1), help="Of load, in each round.")
@click.option("--extras", is_flag=True, help="Time the decision log and a shadow, not the peers.")
def main(n_rounds: int, seconds: int, extras: bool) -> None:
    contenders = [dtserve, dtserve_logging, dtserve_shadowed] if extras else CONTENDERS
    server_cpu, load_cpu = two_cpus()
    with ExitStack() as stack:
        lines = measure(start_servers(stack, server_cpu, contenders), n_rounds, seconds, load_cpu)
    setting = f"{N_FEATURES} features, depth {DEPTH}, {CONNECTIONS} connections"
    print_table(f"Serving on one CPU: {setting}, median of {n_rounds} × {seconds} s", lines)


if __name__ == "__main__":
    main()
