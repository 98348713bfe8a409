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

FORMAT_VERSION = 2
MAX_BYTES = 64 * 2**20
"""Room for some 300,000 changes."""


@dataclass(frozen=True)
class Event:
    """One change. `sha256` is that of the version's file at the time.

    Attributes:
        action: "publish" for a first version, "adopt" for one that was live without a pointer,
            "promote", "canary", "shadow", "end-trial", "rollback" or "retire". Readers accept any
            other word too.
        version: The one on trial after a "canary" or "shadow", and else the live one, if any.
        percent: A canary's share.
    """

    time: datetime
    action: str
    version: int | None
    sha256: str | None
    percent: float | None = None
    by: str | None = None
    note: str | None = None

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
        live: None until a version has gone live. A retired model keeps its last.
        created: When the model's first version was stored. File times do not survive a copy.
        previous: Where one rollback after another would go.
        history: Newest first.
    """

    counter: int
    live: int | None
    candidate: Candidate | None
    created: datetime
    history: tuple[Event, ...]
    previous: tuple[int, ...]
    retired: bool = False

    @classmethod
    def blank(cls, created: datetime) -> Self:
        return cls(0, None, None, created, (), ())

    @property
    def serving(self) -> int | None:
        """The version that answers requests."""
        return None if self.retired else self.live

    def promoted(self, event: Event) -> Self:
        displaced = () if self.live is None or self.live == event.version else (self.live,)
        return self._after(event, displaced + self.previous)

    def trying(self, candidate: Candidate, event: Event) -> Self:
        """With a candidate on trial, in place of any other."""
        history = (event, *self.history)
        return replace(self, counter=self.counter + 1, candidate=candidate, history=history)

    def rolled_back(self, event: Event) -> Self:
        return self._after(event, self.previous if self.candidate else self.previous[1:])

    def withdrawn(self, event: Event) -> Self:
        return replace(self._after(event, self.previous), retired=True)

    @property
    def rollback_target(self) -> int | None:
        """The version that is live after a rollback, which first of all ends a trial."""
        if self.candidate:
            return self.live
        return self.previous[0] if self.previous and not self.retired else None

    def sha256(self, version: int | None) -> str | None:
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
            retired=False,
        )


def dumps(pointer: Pointer) -> bytes:
    """The counter and the newest event come first, where a back end's probe reads them."""
    members = {key: _json(value) for key, value in vars(pointer).items() if key != "history"}
    if not pointer.retired:
        del members["retired"]
    events = (_json(event.written()) for event in pointer.history)
    members["history"] = "[\n" + ",\n".join(events) + "\n]"
    lines = ",\n".join(f'"{key}": {members[key]}' for key in vars(pointer) if key in members)
    # Format 1 where that is enough, so that older servers go on reading it.
    is_plain = pointer.serving and not any(event.by or event.note for event in pointer.history)
    return f'{{\n"format_version": {1 if is_plain else FORMAT_VERSION},\n{lines}\n}}\n'.encode()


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
    candidate, live = fields.take("candidate"), fields.take("live")
    pointer = Pointer(
        counter=fields.whole("counter", 0) if live is None else _count(fields.take("counter")),
        live=None if live is None and version > 1 else _count(live),
        candidate=None if candidate is None else _read_candidate(candidate),
        created=_read_time(fields, "created"),
        history=tuple(map(_read_event, fields.items("history"))),
        previous=tuple(map(_count, fields.items("previous"))),
        retired=fields.typed("retired", bool, False),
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
        _count(fields.take("version")) if "version" in entry else None,
        fields.typed("sha256", str) if "sha256" in entry else None,
        fields.number("percent", 0, 100) if "percent" in entry else None,
        fields.typed("by", str, "") or None,
        fields.typed("note", str, "") or None,
    )
    fields.finish()
    if event.sha256 is not None and not SHA256.fullmatch(event.sha256):
        raise wrong("sha256", "64 hexadecimal digits", event.sha256)
    return event
