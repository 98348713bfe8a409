"""Reading a store: all that a server needs of it."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256

from dtcore.errors import DtcoreError, ModelError, quote, suggest
from dtcore.model import format
from dtcore.model.tree import Tree
from dtcore.store import default, pointer, policy
from dtcore.store.backend import ROOT, ReadableBackend
from dtcore.store.errors import (
    BrokenPointerError,
    NotAFileError,
    NotFoundError,
    PointerError,
    StoreError,
    UnreachableError,
)
from dtcore.store.mirror import Mirror
from dtcore.store.names import (
    DEFAULT_FILE,
    LATEST_FILE,
    LOCK_FILE,
    POINTER_FILE,
    check_name,
    is_name,
    version_file,
    version_of,
)
from dtcore.store.policy import State

NEVER = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Version:
    """A stored version that has been loaded and checked."""

    number: int
    tree: Tree
    sha256: str


class StoreReader:
    """The half of a Store that changes nothing. It holds no state, so threads may share it."""

    def __init__(self, backend: ReadableBackend) -> None:
        self._backend = backend
        self.location = backend.location

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.location!r})"

    def names(self) -> list[str]:
        """The models in the store, sorted."""
        return sorted(filter(self._holds_model, filter(is_name, self._backend.folders())))

    def holds(self, name: str) -> bool:
        """Whether there is such a model. It looks at no other."""
        return is_name(name) and self._holds_model(name)

    def default(self) -> str | None:
        """The model for requests that name none: the recorded one, or else the oldest."""
        return self.recorded_default() or self.oldest()

    def recorded_default(self) -> str | None:
        data = self._backend.read(ROOT, DEFAULT_FILE, default.MAX_BYTES)
        if data is None:
            return None
        if name := default.loads(data):
            return name
        raise StoreError(
            f"{self._backend.locate(ROOT, DEFAULT_FILE)} names no model. "
            "Restore it, or run: dtcore default NAME"
        )

    def oldest(self) -> str | None:
        """Of the models that have been live, the one whose first version was stored first."""
        ages = ((self.created(name), name) for name in self.names())
        return min((age for age in ages if age[0] != NEVER), default=(NEVER, None))[1]

    def created(self, name: str) -> datetime:
        """When a model's first version was stored: by its pointer, or else by its files' times.

        NEVER for a model that has not been live.
        """
        try:
            found = self._parse_pointer(name, self._read_pointer(check_name(name)))
        except StoreError:
            found = None
        if found is None:
            return self._first_written(name)
        return found.created if found.live else NEVER

    def versions(self, name: str) -> list[int]:
        """The stored versions of a model, whole or broken, in rising order."""
        versions = self._list(check_name(name))
        if not versions and not self._holds_model(name):
            raise self._no_model(name)
        return list(versions)

    def live(self, name: str) -> int:
        """The number of the live version."""
        state = self.state(name)
        return (state.pointer and state.pointer.serving) or self.fetch(state).number

    def load(self, name: str, version: int | None = None) -> Tree:
        """A version's tree; by default the live one's."""
        return self.fetch(self.state(name), version).tree

    def file(self, name: str, version: int | None = None) -> str:
        """The full address of a version's file or, without a version, of the pointer."""
        file = POINTER_FILE if version is None else version_file(version)
        return self._backend.locate(check_name(name), file)

    def probe(self, name: str) -> Hashable:
        """A token that differs after every promotion and rollback.

        On a folder or a mirror, its cost is fit for each request.
        Take it before the State that it is to stand for. Files copied in by hand do not alter it.
        """
        return self._backend.probe(check_name(name), POINTER_FILE)

    def stamp(self, name: str, version: int) -> Hashable:
        """A token that differs once a version's file is written to, replaced or removed."""
        return self._backend.stamp(check_name(name), version_file(version))

    def state(self, name: str) -> State:
        """A model's versions and pointer as they are now. No version is loaded."""
        state, _ = self._look(name)
        if not state.versions and not state.pointer:
            raise self._no_model(name)
        return state

    def fetch(self, state: State, version: int | None = None) -> Version:
        """Load and check a version; by default the live one."""
        if version is not None:
            return self._fetch(state, version)
        choices = policy.live_choices(state)
        if state.retired or not choices:
            raise self.nothing_live(state)
        found, problems = self.first_that_loads(state, choices)
        if found is None:
            raise next(iter(problems.values()))
        return found

    def nothing_live(self, state: State) -> DtcoreError:
        """Why a model has no live version."""
        cure = f"dtcore promote {state.name} VERSION"
        if state.lost:
            return PointerError(
                f"The pointer {self.file(state.name)} has gone, so no version is live. "
                f"Restore it, or run: {cure}"
            )
        reason = "is retired" if state.retired else "has no live version"
        return NotFoundError(f"Model {quote(state.name)} {reason}. To change that, run: {cure}")

    def first_that_loads(
        self, state: State, choices: Iterable[int]
    ) -> tuple[Version | None, dict[int, Exception]]:
        """The first of some versions that loads, and why each one before it did not.

        Only a broken or absent file is passed over. One that cannot be read raises.
        """
        problems: dict[int, Exception] = {}
        for version in choices:
            try:
                return self._fetch(state, version), problems
            except (ModelError, NotFoundError, NotAFileError) as error:
                problems[version] = error
        return None, problems

    def _fetch(self, state: State, version: int) -> Version:
        file = version_file(version)
        is_number = version_of(file) == version
        data = self._backend.read(state.name, file, format.MAX_BYTES) if is_number else None
        if data is None:
            newest = ", ".join(map(str, state.versions[-10:])) or "none"
            raise NotFoundError(
                f"Model {quote(state.name)} has no version {quote(version)}. Latest: {newest}."
            )
        try:
            tree = format.loads(data)
            released = state.pointer.sha256(version) if state.pointer else None
            return Version(int(version), tree, _digest(data, released))
        except ModelError as error:
            raise ModelError(f"Cannot load {self.file(state.name, version)}. {error}") from None

    def _look(self, name: str) -> tuple[State, bytes | None]:
        """A model's State, which may be empty, and its pointer's bytes."""
        # Writers store a pointer before any version that must not go live. So list first: the
        # other order could pair "no pointer" with such a version.
        files = self._backend.files(check_name(name))
        versions, data = _versions_among(files), self._read_pointer(name)
        # A store that an older release wrote has no sign of a pointer but the lock.
        lost = data is None and (LATEST_FILE in files or (LOCK_FILE in files and len(versions) > 1))
        return State(name, versions, self._parse_pointer(name, data), lost), data

    def _list(self, name: str) -> tuple[int, ...]:
        return _versions_among(self._backend.files(name))

    def _read_pointer(self, name: str) -> bytes | None:
        try:
            return self._backend.read(name, POINTER_FILE, pointer.MAX_BYTES)
        except UnreachableError:
            raise
        except StoreError as error:
            raise PointerError(str(error)) from error

    def _parse_pointer(self, name: str, data: bytes | None) -> pointer.Pointer | None:
        try:
            return None if data is None else pointer.loads(data)
        except ModelError as error:
            raise BrokenPointerError(
                f"Cannot read the pointer {self.file(name)}. {error} Restore it, or start a new "
                f"one with: dtcore promote {name} VERSION --force"
            ) from None

    def _first_written(self, name: str) -> datetime:
        times = (self._backend.modified(name, version_file(v)) for v in self._list(name))
        return min(filter(None, times), default=NEVER)

    def _holds_model(self, folder: str) -> bool:
        try:
            files = self._backend.files(folder)
        except UnreachableError:
            raise
        except StoreError:
            return True  # it may; whoever looks closer gets the error, and other models go on
        return POINTER_FILE in files or any(map(version_of, files))

    def _no_model(self, name: str) -> NotFoundError:
        names = self.names()
        hint = suggest(name, names) if names else " The store is empty."
        return NotFoundError(f"There is no model {quote(name)} in {self.location}.{hint}")


class MirroredStore(StoreReader):
    """A remote store as of the last `update`. Of its other methods, only loading may wait."""

    def __init__(self, mirror: Mirror) -> None:
        super().__init__(mirror)
        self.update = mirror.update


def _versions_among(files: Iterable[str]) -> tuple[int, ...]:
    return tuple(sorted(filter(None, map(version_of, files))))


def _digest(data: bytes, released: str | None) -> str:
    """A file's SHA-256, which must be the one that it had when it was released."""
    digest = sha256(data).hexdigest()
    if released is None or digest == released:
        return digest
    # Git may change line ends on checkout, which cannot alter what JSON says.
    unix = data.replace(b"\r\n", b"\n")
    if any(sha256(text).hexdigest() == released for text in (unix, unix.replace(b"\n", b"\r\n"))):
        return released
    raise ModelError(
        "The file has changed since it was released: its SHA-256 is not the one in the history. "
        "Restore it, or give the changed file a new number and promote that."
    )
