"""Parsing in pieces against parsing at once."""

import json
import random

import orjson
import pytest

from dtserve.messages import long_json

ROWS = [{"x": 1.5}, {"a": "},{"}, {"a": {"b": []}, "c": '"instances":['}, [1, 2], None, {}]


def outcome(parse, body):
    try:
        return parse(body)
    except orjson.JSONDecodeError as error:
        return str(error)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(long_json, "_PIECE_BYTES", 40)


@pytest.mark.parametrize(
    "layout",
    [
        '{"instances": ROWS}',
        '{"key": 1, "instances" :ROWS, "more": ROWS}',
        '{"instances": ROWS, "instances": [1]}',
        '{"a": {"instances": ROWS}, "instances": ROWS}',
        '{"a\\"instances": ROWS}',
        '[{"instances": ROWS}]',
    ],
)
def test_any_body_gives_the_same_value_or_error(layout):
    rng = random.Random(0)
    for _ in range(300):
        rows = json.dumps(rng.choices(ROWS, k=rng.randrange(40)), indent=rng.choice([None, 1]))
        whole = layout.replace("ROWS", rows).encode()
        at = rng.randrange(len(whole))
        harmed = whole[:at] + rng.choice([b"", b",", b"]", b'"', b"},"]) + whole[at + 1 :]
        for body in (whole, harmed):
            assert outcome(long_json.loads, body) == outcome(orjson.loads, body)


def test_no_call_parses_much_of_a_batch(monkeypatch):
    batch = {"instances": [{"x": x} for x in range(1000)]}
    sizes = []
    monkeypatch.setattr(orjson, "loads", lambda data: sizes.append(len(data)) or json.loads(data))
    assert long_json.loads(orjson.dumps(batch)) == batch
    assert max(sizes) < 200
