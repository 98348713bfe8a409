"""Probes for an orchestrator."""

from flask import Blueprint, Response

from dtserve.lean import JsonResponse
from dtserve.registry import Registry


def blueprint(registry: Registry) -> Blueprint:
    routes = Blueprint("health", __name__)

    @routes.get("/health/live")
    def live() -> Response:
        return JsonResponse({"status": "live"})

    @routes.get("/health/ready")
    def ready() -> Response:
        registry.require_ready()
        return JsonResponse({"status": "ready"})

    return routes
