import json
from datetime import UTC, datetime

import pytest

from dtcore.errors import ModelError
from dtcore.store import pointer
from dtcore.store.pointer import Candidate, Event, Pointer

FORMAT_1 = b"""{
"format_version": 1,
"counter": 3,
"live": 2,
"candidate": {"version":3,"role":"canary","percent":10.0},
"created": "2026-01-01T00:00:00.000001Z",
"history": [
{"time":"2026-02-01T00:00:00Z","action":"promote","version":2,"sha256":"%b"},
{"time":"2026-01-02T00:00:00Z","action":"publish","version":1,"sha256":"%b"}
],
"previous": [1]
}
""" % (b"b" * 64, b"a" * 64)


def test_a_pointer_of_format_1_opens_in_every_release():
    history = (
        Event(datetime(2026, 2, 1, tzinfo=UTC), "promote", 2, "b" * 64),
        Event(datetime(2026, 1, 2, tzinfo=UTC), "publish", 1, "a" * 64),
    )
    created = datetime(2026, 1, 1, microsecond=1, tzinfo=UTC)
    expected = Pointer(3, 2, Candidate(3, "canary", 10.0), created, history, (1,))
    assert pointer.loads(FORMAT_1) == expected
    assert pointer.dumps(expected) == FORMAT_1


@pytest.mark.parametrize("key", json.loads(FORMAT_1))
@pytest.mark.parametrize("value", [True, 0, 1.5, 2**63, "0001-01-01T00:00+05:00", [None], {}])
def test_every_member_is_checked(key, value):
    with pytest.raises(ModelError):
        pointer.loads(json.dumps(json.loads(FORMAT_1) | {key: value}).encode())
