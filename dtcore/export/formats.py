"""Choosing a format, and writing an export to a file."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from dtcore.errors import OptionError, quote, suggest
from dtcore.export.nested import as_dict, as_json
from dtcore.export.picture.content import picture
from dtcore.export.picture.dot import as_dot, rendered
from dtcore.export.picture.mermaid import as_mermaid
from dtcore.export.picture.svg import as_svg
from dtcore.export.rules import as_rules
from dtcore.export.sql import DIALECTS, as_sql
from dtcore.files import replacing
from dtcore.model.tree import Tree

FORMATS = {
    "svg": (".svg",),
    "png": (".png",),
    "pdf": (".pdf",),
    "dot": (".dot", ".gv"),
    "mermaid": (".mmd", ".mermaid"),
    "rules": (".txt",),
    "dict": (".json",),
    "sql": (".sql",),
}
"""Each format, and the extensions that stand for it."""
BINARY = ("png", "pdf")

_DRAWN = {"svg": as_svg, "dot": as_dot, "mermaid": as_mermaid}
_MODEL_START = re.compile(rb'\s*\{\s*"format_version":\s*\d')


def choose_format(format: str | None, output: str | PathLike[str] | None) -> str:
    """The format that is named, or else the one that the output's extension stands for."""
    suffix = Path(output or "").suffix.lower()
    implied = next((name for name, suffixes in FORMATS.items() if suffix in suffixes), None)
    choices = ", ".join(FORMATS)
    if format is None:
        if implied is None:
            raise OptionError(f"Name a --format ({choices}), or an --output such as tree.svg.")
        return implied
    if format not in FORMATS:
        hint = suggest(str(format), FORMATS)
        raise OptionError(f"There is no format {quote(format)}.{hint} The formats are {choices}.")
    if implied not in (format, None) and (implied != "rules" or format in BINARY):
        raise OptionError(
            f"The format is {format}, but the output ends in {suffix}. "
            f"End it in {FORMATS[format][0]}, or leave the format out."
        )
    return format


def exported(
    tree: Tree,
    format: str,
    dialect: str | None,
    max_depth: int | None,
    select: str | Sequence[str] | None = None,
) -> Any:
    """Bytes for "png" and "pdf", nested dicts for "dict", and otherwise text."""
    for option, given in (("--dialect", dialect), ("--select", select)):
        if given is not None and format != "sql":
            raise OptionError(f"{option} is for sql, not for {format}. Leave it out.")
    if max_depth is not None and (not isinstance(max_depth, int) or max_depth < 0):
        raise OptionError(f"--max-depth must be a whole number from 0, not {quote(max_depth)}.")
    if format in _DRAWN:
        return _DRAWN[format](picture(tree, max_depth))
    if format in BINARY:
        return rendered(picture(tree, max_depth), format)
    if max_depth is not None:
        raise OptionError(
            f"--max-depth is for pictures: {format} is always the whole tree, so that it answers "
            "as the model does. Leave it out, or train a tree with that depth."
        )
    if format == "sql":
        return as_sql(tree, DIALECTS[0] if dialect is None else dialect, select)
    return as_rules(tree) if format == "rules" else as_dict(tree)


def as_bytes(export: Any, format: str) -> bytes:
    """An export as a file holds it. Text is UTF-8, whatever the locale."""
    if isinstance(export, bytes):
        return export
    return f"{as_json(export) if format == 'dict' else export}\n".encode()


def write(content: bytes, output: str | PathLike[str]) -> None:
    """Write a file, but never over a model, whose extension `dict` shares."""
    path = Path(output)
    with replacing(path) as stream:
        if path.suffix.lower() == ".json" and path.is_file():
            with path.open("rb") as old:
                if _MODEL_START.match(old.read(64)):
                    raise OptionError(f"{quote(path.name)} is a model's file. Name another output.")
        stream.write(content)
