"""What models and their files are called."""

import re
from unicodedata import category

from dtcore.errors import quote
from dtcore.store.errors import InvalidNameError

DEFAULT_FILE = "default.json"
POINTER_FILE = "live.json"
LOCK_FILE = ".lock"
LATEST_FILE = "0-latest.txt"
"""The highest number given out. It sorts first, so a copy in name order brings it before any
version, and a server knows that a pointer is to follow."""

LAST_VERSION = 10**15 - 1
"""Every version up to this is exact in a JSON reader that has only doubles."""

_VERSION_FILE = re.compile(r"([1-9][0-9]{0,14})\.json")
_LONGEST_NAME = 200  # bytes; file systems allow 255


def is_name(name: object) -> bool:
    """Whether a model may be called this. No such name can lead out of a folder."""
    return (
        isinstance(name, str)
        and 0 < len(name) <= _LONGEST_NAME
        and (name[0].isalnum() or name[0] in "-_")
        # Many scripts write vowels and accents as marks.
        and all(char.isalnum() or char in "-_." or category(char) in ("Mn", "Mc") for char in name)
        and not name.lower().endswith((".", ".json"))
        and len(name.encode()) <= _LONGEST_NAME
    )


def check_name(name: str) -> str:
    if not is_name(name):
        raise InvalidNameError(
            f"{quote(name)} cannot name a model. Use letters, digits, '-', '_' and inner dots, "
            f"in at most {_LONGEST_NAME} bytes and not ending in '.json'."
        )
    return name


def name_from(stem: str) -> str:
    """The default name of a model, from its training file's: "Loans (June)" gives "Loans-June"."""
    kept = "".join(char if is_name(f"a{char}a") else " " for char in stem)
    return check_name("-".join(kept.split()).strip(".-") or stem)


def version_file(version: int) -> str:
    return f"{version}.json"


def version_of(file: str) -> int | None:
    """The version that a file holds, going by its name; None for any other file."""
    match = _VERSION_FILE.fullmatch(file)
    return int(match[1]) if match else None
