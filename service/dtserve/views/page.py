"""GET /: the web page. Its files are served as they are written, and hold nothing of the store."""

from importlib.resources import files

from flask import Blueprint, Response, abort

_MEDIA = {"css": "text/css", "html": "text/html", "js": "text/javascript"}
# Trusted Types make the browser refuse any text as markup, so a name in a model cannot become code.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
}


def blueprint() -> Blueprint:
    routes = Blueprint("page", __name__)
    contents = {
        file.name: (file.read_bytes(), media)
        for file in (files("dtserve") / "page").iterdir()
        if (media := _MEDIA.get(file.name.rpartition(".")[2]))
    }

    @routes.get("/")
    def index() -> Response:
        return asset("index.html")

    @routes.get("/page/<file>")
    def asset(file: str) -> Response:
        content, media = contents.get(file) or abort(404)
        return Response(content, headers=_HEADERS, mimetype=media)

    return routes
