"""GET /metrics, for Prometheus."""

from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from dtserve.loop import leave_loop
from dtserve.monitoring.exposition import Exposition
from dtserve.monitoring.metrics import Metrics
from dtserve.registry import Registry
from dtserve.shadow import Shadows


def blueprint(metrics: Metrics, registry: Registry, shadows: Shadows) -> Blueprint:
    routes = Blueprint("metrics", __name__)
    exposition = Exposition(metrics, registry, shadows)

    @routes.get("/metrics")
    def scrape() -> Response:
        leave_loop()
        return Response(generate_latest(exposition), content_type=CONTENT_TYPE_PLAIN_0_0_4)

    return routes
