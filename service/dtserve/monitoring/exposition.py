"""The server's counts and the registry's state, as Prometheus's metric families."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import accumulate
from typing import Any

from flask import current_app
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from dtserve.errors import STATUSES, ApiError
from dtserve.monitoring.metrics import BUCKETS, Metrics
from dtserve.monitoring.tally import Key, Total
from dtserve.registry import Registry
from dtserve.shadow import Shadows

Totals = Mapping[tuple[Any, ...], Total]

_FAILURES = sorted({status for status in STATUSES.values() if status >= 500})
_COUNTERS = {
    "errors": ("Requests that were refused or failed.", ["code"]),
    "predictions": ("Rows that were answered.", ["model", "role", "class"]),
    "unexpected_nulls": (
        "Nulls in tested features that were never missing in training.",
        ["model", "feature"],
    ),
    "out_of_range": (
        "Values of tested features that were far outside their range in training.",
        ["model", "feature"],
    ),
    "load_failures": ("Faults that a worker met in the store.", ["model"]),
}


class Exposition(Collector):
    def __init__(self, metrics: Metrics, registry: Registry, shadows: Shadows) -> None:
        self._metrics = metrics
        self._registry = registry
        self._shadows = shadows

    def collect(self) -> Iterator[Metric]:
        versions = self._live_versions()  # first, since catching up may meet a fault
        by_kind: dict[object, dict[tuple[Any, ...], Total]] = defaultdict(dict)
        totals = dict.fromkeys(self._awaited(), Total()) | self._metrics.tally.totals()
        for (kind, *labels), total in sorted(totals.items()):
            by_kind[kind][tuple(labels)] = total
        yield _requests(by_kind["requests"])
        yield _latency(by_kind["requests"])
        for kind, (text, names) in _COUNTERS.items():
            family = CounterMetricFamily(f"dtserve_{kind}", text, labels=names)
            for values, total in by_kind[kind].items():
                family.add_metric(values, total.n)
            yield family
        yield versions
        yield from self._trials()
        n_problems = len(self._registry.problems())
        yield GaugeMetricFamily("dtserve_problems", "Faults of the store or log now.", n_problems)

    def _awaited(self) -> Iterator[Key]:
        """The series that start at 0, since Prometheus sees no rise in a first sample."""
        yield from (("errors", code) for code in STATUSES)
        for route in {rule.rule for rule in current_app.url_map.iter_rules()}:
            yield from (("requests", route, status, 0) for status in _FAILURES)
        yield "load_failures", ""
        for tracker in self._registry.trackers():
            yield "load_failures", tracker.name
            if live := tracker.live:
                yield from self._metrics.awaited(live, "live")
            if (trial := tracker.trial) and trial.role == "canary":
                yield from self._metrics.awaited(trial.served, "canary")

    def _trials(self) -> Iterator[Metric]:
        """Only models with a trial have samples, and a shadow's count from its start."""
        percent = GaugeMetricFamily(
            "dtserve_canary_percent", "Of requests that a canary answers.", labels=["model"]
        )
        rows = CounterMetricFamily(
            "dtserve_shadow_rows", "Rows of the present shadow.", labels=["model", "outcome"]
        )
        share = GaugeMetricFamily(
            "dtserve_shadow_agreement", "The share of its rows that agreed.", labels=["model"]
        )
        for tracker in self._registry.trackers():
            if (trial := tracker.trial) is None:
                continue
            if trial.role == "canary":
                percent.add_metric([tracker.name], trial.percent)
                continue
            counts = self._shadows.agreement(trial)
            for outcome in ("agreed", "differed", "failed", "skipped"):
                rows.add_metric([tracker.name, outcome], getattr(counts, outcome))
            if counts.share is not None:
                share.add_metric([tracker.name], counts.share)
        yield from (family for family in (percent, rows, share) if family.samples)

    def _live_versions(self) -> Metric:
        """What a request would get now, which is the same in every worker."""
        family = GaugeMetricFamily(
            "dtserve_live_version", "The version that answers; 0 if none can.", labels=["model"]
        )
        for tracker in self._registry.trackers():
            version = 0
            with suppress(ApiError):
                version = tracker.find(None).version
            family.add_metric([tracker.name], version)
        return family


def _requests(totals: Totals) -> Metric:
    counts: Counter[tuple[str, str]] = Counter()
    for (route, status, _), total in totals.items():
        counts[route, str(status)] += int(total.n)
    family = CounterMetricFamily("dtserve_requests", "HTTP requests.", labels=["route", "status"])
    for labels, n in counts.items():
        family.add_metric(labels, n)
    return family


def _latency(totals: Totals) -> Metric:
    bounds = [*map(str, BUCKETS), "+Inf"]
    counts: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(bounds))
    seconds: dict[str, float] = defaultdict(float)
    for (route, _, bucket), total in totals.items():
        if total.n:
            counts[route][bucket] += total.n
            seconds[route] += total.amount
    family = HistogramMetricFamily(
        "dtserve_request_duration_seconds", "Time taken to make an answer.", labels=["route"]
    )
    for route, found in counts.items():
        buckets = list(zip(bounds, accumulate(found), strict=True))
        family.add_metric([route], buckets, seconds[route])
    return family
