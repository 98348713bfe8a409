"""GET /openapi.json, and Swagger UI over it with no file from another host."""

from functools import cache
from importlib.resources import files

import orjson
from flask import Blueprint, Response, abort, current_app

from dtserve.lean import JsonResponse
from dtserve.loop import leave_loop

_ASSETS = {"swagger-ui.css": "text/css", "swagger-ui-bundle.js": "text/javascript"}
# Addresses are relative, so that the page also works under a proxy's prefix.
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>dtserve API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="docs/swagger-ui.css">
<div id="api"></div>
<script src="docs/swagger-ui-bundle.js"></script>
<script>SwaggerUIBundle({url: "openapi.json", dom_id: "#api", validatorUrl: null})</script>
</html>
"""
_POLICY = "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'"


def blueprint() -> Blueprint:
    routes = Blueprint("docs", __name__)

    @cache
    def written() -> bytes:
        leave_loop()
        from dtserve.openapi.document import document

        return orjson.dumps(document(current_app))

    @routes.get("/openapi.json")
    def document() -> Response:
        return JsonResponse(written())

    @routes.get("/docs")
    def page() -> Response:
        return Response(_PAGE, headers={"Content-Security-Policy": _POLICY}, mimetype="text/html")

    @routes.get("/docs/<file>")
    def asset(file: str) -> Response:
        if file not in _ASSETS:
            abort(404)
        leave_loop()
        content = (files("flask_swagger_ui") / "dist" / file).read_bytes()
        return Response(content, headers={"Cache-Control": "max-age=3600"}, mimetype=_ASSETS[file])

    return routes
