"""The file that says which version of a model is live, and how it came to be."""

from codecs import BOM_UTF8
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Self

import orjson

from dtcore.errors import ModelError
from dtcore.model.format.checks import Fields, show, within, wrong
from dtcore.model.format.header import SHA256
from dtcore.store.names import LAST_VERSION

FORMAT_VERSION = 1
MAX_BYTES = 64 * 2**20
"""Room for some 400,000 changes."""


@dataclass(frozen=True)
class Event:
    """One change. `sha256` is that of the version's file at the time.

    Attributes:
        action: "publish" for a first version, "adopt" for one that was live without a pointer,
            "promote", "canary", "shadow" or "rollback". Readers accept any other word too.
        percent: A canary's share.
    """

    time: datetime
    action: str
    version: int
    sha256: str
    percent: float | None = None

    def written(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Candidate:
    """A version on trial: a "canary" answers `percent` of requests, and a "shadow" none."""

    version: int
    role: str
    percent: float

    def __str__(self) -> str:
        return f"a canary for {self.percent:g}%" if self.role == "canary" else "a shadow"


@dataclass(frozen=True)
class Pointer:
    """The release state of one model.

    Attributes:
        counter: Rises with every change, so that no two states have the same bytes.
        created: When the model's first version was stored. File times do not survive a copy.
        previous: Where one rollback after another would go.
        history: Newest first.
    """

    counter: int
    live: int
    candidate: Candidate | None
    created: datetime
    history: tuple[Event, ...]
    previous: tuple[int, ...]

    @classmethod
    def first(cls, event: Event, created: datetime) -> Self:
        return cls(1, event.version, None, created, (event,), ())

    def promoted(self, event: Event) -> Self:
        displaced = () if event.version == self.live else (self.live,)
        return self._after(event, displaced + self.previous)

    def trying(self, candidate: Candidate, event: Event) -> Self:
        """With a candidate on trial, in place of any other."""
        history = (event, *self.history)
        return replace(self, counter=self.counter + 1, candidate=candidate, history=history)

    def rolled_back(self, event: Event) -> Self:
        return self._after(event, self.previous if self.candidate else self.previous[1:])

    @property
    def rollback_target(self) -> int | None:
        """The version that is live after a rollback, which first of all ends a trial."""
        if self.candidate:
            return self.live
        return self.previous[0] if self.previous else None

    def sha256(self, version: int) -> str | None:
        """What a version's file was when it was released; None if it never was."""
        return next((event.sha256 for event in self.history if event.version == version), None)

    def _after(self, event: Event, previous: tuple[int, ...]) -> Self:
        return replace(
            self,
            counter=self.counter + 1,
            live=event.version,
            candidate=None,
            history=(event, *self.history),
            previous=previous,
        )


def dumps(pointer: Pointer) -> bytes:
    """The counter and the newest event come first, where a back end's probe reads them."""
    members = {key: _json(value) for key, value in vars(pointer).items() if key != "history"}
    events = (_json(event.written()) for event in pointer.history)
    members["history"] = "[\n" + ",\n".join(events) + "\n]"
    lines = ",\n".join(f'"{key}": {members[key]}' for key in vars(pointer))
    return f'{{\n"format_version": {FORMAT_VERSION},\n{lines}\n}}\n'.encode()


def loads(data: bytes) -> Pointer:
    """Raises ModelError, as the checks of a model file do."""
    if len(data) > MAX_BYTES:
        raise ModelError(f"It is larger than {MAX_BYTES // 2**20} MiB.")
    try:
        fields = Fields(orjson.loads(data.removeprefix(BOM_UTF8)))
    except orjson.JSONDecodeError as error:
        raise ModelError(f"It is cut short or is not JSON: {error}.") from None
    if (version := fields.whole("format_version", 1)) > FORMAT_VERSION:
        raise ModelError(f"It has format {version}, which needs a later release of dtserve.")
    candidate = fields.take("candidate")
    pointer = Pointer(
        counter=_count(fields.take("counter")),
        live=_count(fields.take("live")),
        candidate=None if candidate is None else _read_candidate(candidate),
        created=_read_time(fields, "created"),
        history=tuple(map(_read_event, fields.items("history"))),
        previous=tuple(map(_count, fields.items("previous"))),
    )
    fields.finish()
    return pointer


def _json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_UTC_Z).decode()


def _count(value: Any) -> int:
    if type(value) is not int or not 1 <= value <= LAST_VERSION:
        raise ModelError(f"{show(value)} stands where a whole number from 1 up belongs.")
    return value


def _read_time(fields: Fields, key: str) -> datetime:
    text = fields.typed(key, str)
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise wrong(key, "an ISO 8601 time", text) from None


@within("Candidate")
def _read_candidate(entry: Any) -> Candidate:
    fields = Fields(entry)
    candidate = Candidate(
        _count(fields.take("version")),
        fields.choice("role", ("canary", "shadow")),
        fields.number("percent", 0, 100),
    )
    fields.finish()
    return candidate


def _read_event(entry: Any) -> Event:
    fields = Fields(entry)
    event = Event(
        _read_time(fields, "time"),
        fields.typed("action", str),
        _count(fields.take("version")),
        fields.typed("sha256", str),
        fields.number("percent", 0, 100) if "percent" in entry else None,
    )
    fields.finish()
    if not SHA256.fullmatch(event.sha256):
        raise wrong("sha256", "64 hexadecimal digits", event.sha256)
    return event
