"""The model file: one JSON document with one node to a line, as `schema.json` describes it.

Loading checks everything, because compiled kernels trust a tree: any bytes give either a tree that
is safe to walk or a ModelError.
"""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import orjson

from dtcore.errors import ModelError, quote
from dtcore.model.format.checks import Fields
from dtcore.model.format.header import read_header, write_header
from dtcore.model.format.node_reader import read_nodes
from dtcore.model.format.node_writer import write_nodes
from dtcore.model.tree import Tree, rarer

FORMAT_VERSION = 2
MAX_BYTES = 512 * 2**20
"""Room for about a million nodes with five surrogates to a split."""

_NODES_OPEN = b'"nodes": [\n'
_NODES_CLOSE = b"\n]\n}\n"
_BETWEEN = b",\n"
_BYTES_PER_BATCH, _NODES_PER_BATCH = 1 << 19, 1000


def dumps(tree: Tree) -> bytes:
    """A tree as a file. The same tree gives the same bytes, and floats keep every bit."""
    try:
        header = {"format_version": FORMAT_VERSION, **write_header(tree)}
        members = [_member(key, value) + _BETWEEN for key, value in header.items()]
        encode = msgspec.json.Encoder().encode_lines
        nodes = [encode(entries).replace(b"\n", _BETWEEN) for entries in write_nodes(tree)]
    except orjson.JSONEncodeError as error:
        raise ModelError(f"The model holds a value that JSON cannot: {error}.") from None
    nodes[-1] = nodes[-1].removesuffix(_BETWEEN)
    return _within_limit(b"".join([b"{\n", *members, _NODES_OPEN, *nodes, _NODES_CLOSE]))


def loads(data: bytes) -> Tree:
    """The tree in a file's content, however an editor or a JSON tool has laid it out."""
    data = _within_limit(data).removeprefix(BOM_UTF8)
    if not data:
        raise ModelError("The file is empty.")
    try:
        return _read_by_line(data) or _read(orjson.loads(data))
    except orjson.JSONDecodeError as error:
        raise ModelError(f"The file is cut short or is not JSON in UTF-8: {error}.") from None
    except orjson.JSONEncodeError:
        raise ModelError("A node is nested far too deep.") from None


def read(path: str | PathLike[str]) -> Tree:
    """The tree in a file. Errors name the file."""
    try:
        with Path(path).open("rb") as file:
            return loads(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}.") from None
    except ModelError as error:
        raise ModelError(f"Cannot load {path}. {error}") from None


def _within_limit(data: bytes) -> bytes:
    if len(data) > MAX_BYTES:
        raise ModelError(
            f"A model file may hold {MAX_BYTES // 2**20} MiB at most. "
            "Prune the tree, or limit it with --max-depth or --min-samples-leaf."
        )
    return data


def _json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def _member(key: str, value: Any) -> bytes:
    """A top-level member. What is likely to differ between versions gets a line of its own."""
    if key == "features":
        return b'"features": [\n%b\n]' % _BETWEEN.join(map(_json, value))
    if key == "training":
        return b'"training": {\n%b\n}' % _BETWEEN.join(_member(*item) for item in value.items())
    return b"%b: %b" % (_json(key), _json(value))


def _read_by_line(data: bytes) -> Tree | None:
    """Read a file that is laid out as `dumps` does it; None if it is not.

    Parsing all nodes at once takes ten times the file's size in memory, and holds the interpreter
    lock for so long that a server would stall.
    """
    start, end = data.find(_NODES_OPEN), len(data) - len(_NODES_CLOSE)
    ends_with_node = data.startswith(b'\n{"id":', data.rfind(b"\n", 0, end))
    if start < 0 or not data.endswith(_NODES_CLOSE) or not ends_with_node:
        return None
    try:
        header = orjson.loads(data[:start] + b'"nodes": []}')
        return _read(header, _batches(data, start + len(_NODES_OPEN), end))
    except (orjson.JSONDecodeError, msgspec.DecodeError, UnicodeError):
        return None


def _batches(data: bytes, start: int, end: int) -> Iterator[bytes]:
    """Runs of lines as JSON lists. A run that does not end between two nodes is not JSON."""
    while (stop := data.find(_BETWEEN + b"{", start + _BYTES_PER_BATCH, end)) >= 0:
        yield b"[%b]" % data[start:stop]
        start = stop + len(_BETWEEN)
    yield b"[%b]" % data[start:end]


def _read(document: Any, batches: Iterable[bytes] | None = None) -> Tree:
    """The tree in a parsed document, whose nodes may come separately."""
    if type(document) is not dict or "format_version" not in document:
        raise ModelError("This is not a model file: it has no 'format_version'.")
    fields = Fields(document)
    version = fields.whole("format_version", 1)
    if version > FORMAT_VERSION:
        raise ModelError(
            f"The file has format {version}, and this release reads formats up to "
            f"{FORMAT_VERSION}. Upgrade dtserve."
        )
    header = read_header(fields, version)
    entries = fields.items("nodes")
    fields.finish()
    if batches is None:
        starts = range(0, len(entries), _NODES_PER_BATCH)
        batches = (orjson.dumps(entries[at : at + _NODES_PER_BATCH]) for at in starts)
    nodes, stats, means = read_nodes(batches, header["features"], header["target"])
    tree = Tree(nodes=nodes, stats=stats, means=means, **header)
    for at, feature in enumerate(tree.features):
        if feature.open and at in nodes.feature:
            raise ModelError(f"Feature {quote(feature.name)} is 'open', but a node tests it.")
    return replace(tree, event=_default_event(tree)) if version == 1 else tree


def _default_event(tree: Tree) -> int | None:
    """The rarer of two classes, for format 1, which names no event."""
    if len(tree.classes) != 2:
        return None
    # Class weights are in the root's counts, but not in the target's commonest class.
    if "class_weight" in tree.provenance.options and tree.target.typical is not None:
        return 1 - int(tree.target.typical)
    return rarer(tree.stats.counts[0])
