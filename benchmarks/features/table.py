"""All the cases, and the line that each gives."""

from benchmarks.features import learning, models, reading, service, tables
from benchmarks.features.case import measure

CASES = {
    case.name: case
    for cases in (
        *(module.CASES for module in (reading, learning, models, tables, service)),
        learning.AWKWARD,
        tables.AWKWARD,
    )
    for case in cases
}

_NOISE_BYTES = 1e6


def line(name: str, scale: float) -> dict[str, str]:
    """Growth is that of the last step, in which fixed costs hide the least."""
    case = CASES[name]
    *_, middle, large = results = measure(case, scale)
    measurable = middle.added_bytes >= _NOISE_BYTES
    return {
        "case": name,
        "size": f"{large.size:,} {case.unit}",
        "ms": " / ".join(_figure(each.seconds * 1000) for each in results),
        "time ×": _figure(large.seconds / middle.seconds),
        "MB": f"{large.added_bytes / 1e6:.0f}" if large.added_bytes >= _NOISE_BYTES else "",
        "memory ×": _figure(large.added_bytes / middle.added_bytes) if measurable else "",
        "beside": case.other,
        "its time ÷ ours": " / ".join(
            _figure(each.other_seconds / each.seconds) for each in results
        ),
    }


def _figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"
