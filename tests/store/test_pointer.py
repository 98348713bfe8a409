import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from dtcore.errors import ModelError
from dtcore.store import pointer
from dtcore.store.pointer import Candidate, Event, Pointer

FORMAT_1 = Path(__file__).with_name("format-1.json").read_bytes()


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
