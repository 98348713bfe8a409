"""GET /models/{name}/drift."""

from flask import Blueprint, Response, request

from dtserve.lean import JsonResponse
from dtserve.loop import leave_loop
from dtserve.monitoring.drift import Drift
from dtserve.observers import InvalidRowsError


def blueprint(drift: Drift) -> Blueprint:
    routes = Blueprint("drift", __name__)

    @routes.get("/models/<name>/drift")
    def report(name: str) -> Response:
        leave_loop()
        return JsonResponse(drift.report(name))

    @routes.app_errorhandler(InvalidRowsError)
    def count_refused(error: InvalidRowsError) -> Response:
        """No observer hears of these, yet by default every unseen category is among them."""
        drift.refused(error.request)
        return error.response(request.path)

    return routes
