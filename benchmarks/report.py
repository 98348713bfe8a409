"""Results as Markdown, ready for docs/benchmarks.md."""

import platform
from collections.abc import Mapping, Sequence

from dtcore.cpus import available_cpus


def print_table(title: str, rows: Sequence[Mapping[str, str]]) -> None:
    """Print a caption that names the machine, then rows whose keys are the headings."""
    machine = f"{available_cpus()} CPUs, {platform.machine()}, Python {platform.python_version()}"
    widths = {head: max(len(head), *(len(row[head]) for row in rows)) for head in rows[0]}
    headings = {head: head for head in widths}
    rule = {head: "-" * width for head, width in widths.items()}
    print(f"\n{title} ({machine})\n")
    for row in (headings, rule, *rows):
        print("|", " | ".join(row[head].ljust(width) for head, width in widths.items()), "|")
