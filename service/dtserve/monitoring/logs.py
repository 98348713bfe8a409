"""The log: one JSON object to a line, on standard error."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any
from wsgiref.types import WSGIEnvironment

from gunicorn import glogging

from dtserve.messages import request_id

_MOST_FRAMES = 20

current_request: ContextVar[WSGIEnvironment | None] = ContextVar("current_request", default=None)


class JsonFormatter(logging.Formatter):
    """Adds the id of the request in hand, and any `extra={"fields": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC)
        line: dict[str, object] = {
            "time": moment.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "source": record.name.partition(".")[0],
            "pid": record.process,
            "message": record.getMessage(),
        }
        if (environ := current_request.get()) is not None:
            line["request_id"] = request_id(environ)
        line |= getattr(record, "fields", {})
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__, -_MOST_FRAMES)
            line["exception"] = type(error).__name__
            line["traceback"] = [f"{at.filename}:{at.lineno} in {at.name}" for at in frames]
            # Raised in a request, an exception's own words may quote the caller's data.
            if environ is None:
                line["cause"] = str(error)
            elif isinstance(error, OSError):
                line["cause"] = error.strerror
        return json.dumps(line)  # as ASCII, so that no text can steer a terminal


class GunicornLogger(glogging.Logger):  # type: ignore[misc]
    """Gives gunicorn's and uvicorn's messages the same form."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        for handler in self.error_log.handlers:
            handler.setFormatter(JsonFormatter())


def start_logging() -> None:
    """Log as JSON, unless the program that hosts the app has set up logging of its own."""
    root = logging.getLogger()
    if not root.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(JsonFormatter())
        root.addHandler(handler)
        logging.getLogger("dtserve").setLevel(logging.INFO)
        logging.captureWarnings(True)
