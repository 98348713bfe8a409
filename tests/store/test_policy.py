from datetime import UTC, datetime

import pytest

from dtcore.store import State
from dtcore.store.pointer import Pointer
from dtcore.store.policy import live_choices, start_choices, swap_choices


def state(versions, live=None, previous=()):
    created = datetime(2026, 1, 1, tzinfo=UTC)
    return State("m", versions, live and Pointer(1, live, None, created, (), previous))


@pytest.mark.parametrize(
    ("seen", "live", "start"),
    [
        (state((1, 2, 10)), (10, 2, 1), (10, 2, 1)),
        (state((1, 2, 3), live=2), (2,), (2,)),
        (state((1, 2, 3, 4), live=2, previous=(3, 1)), (2,), (2, 3)),
        (state((1, 3), live=2, previous=(1,)), (2,), (2, 1)),
    ],
)
def test_a_starting_server_falls_back_only_to_where_a_rollback_goes(seen, live, start):
    assert (live_choices(seen), start_choices(seen)) == (live, start)


@pytest.mark.parametrize(
    ("seen", "had_pointer", "choices"),
    [
        (state((1, 2, 3), live=3, previous=(1,)), True, (3,)),
        (state((1, 2, 3), live=1), False, (1,)),
        (state((1, 2, 3)), True, ()),
        (state((1, 2, 3, 4)), False, (4, 3)),
        (state((1,)), False, ()),
        (state(()), False, ()),
    ],
)
def test_a_running_server_ignores_what_vanishes(seen, had_pointer, choices):
    assert swap_choices(seen, 2, had_pointer=had_pointer) == choices
