"""Probes for an orchestrator."""

from flask import Blueprint, Response

from dtserve.lean import JsonResponse
from dtserve.readiness import Readiness


def blueprint(readiness: Readiness) -> Blueprint:
    routes = Blueprint("health", __name__)

    @routes.get("/health/live")
    def live() -> Response:
        return JsonResponse({"status": "live"})

    @routes.get("/health/ready")
    def ready() -> Response:
        readiness.require_any_model()
        return JsonResponse({"status": "ready"})

    return routes
