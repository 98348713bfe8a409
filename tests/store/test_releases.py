"""Expectations, notes, retirement, the default model, and what a store remembers."""

import json
from getpass import getuser
from hashlib import sha256
from pathlib import Path

import pytest

from dtcore.errors import OptionError
from dtcore.model import format
from dtcore.store import NotFoundError, PointerError, RefusedError, StoreError
from tests.trees import marked

on_a_folder = pytest.mark.parametrize("root", ["local"], indirect=True)


def write(path, data):
    if isinstance(path, Path):
        path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def test_a_number_is_never_given_out_twice(store, folder):
    for version in (2, 3):
        (folder / f"{version}.json").unlink()
    assert store.publish(marked(4), "m") == 4
    for file in ("4.json", "live.json"):
        (folder / file).unlink()
    assert store.publish(marked(5), "m") == 5


def test_a_lost_pointer_releases_nothing(store, folder):
    (folder / "live.json").unlink()
    store.publish(marked(4), "m")
    with pytest.raises(PointerError, match="has gone"):
        store.live("m")
    assert store.promote("m", 2).was is None
    assert store.live("m") == 2


def test_a_store_of_format_1_is_read_untouched_and_can_be_changed(store, root):
    pointer = Path(__file__).with_name("format-1.json").read_bytes()
    for version, stand_in in ((1, b"a"), (2, b"b"), (3, b"c")):
        write(root / "m" / f"{version}.json", data := format.dumps(marked(version)))
        pointer = pointer.replace(stand_in * 64, sha256(data).hexdigest().encode())
    write(root / "m" / "live.json", pointer)
    assert (store.default(), store.live("m"), store.load("m").n_leaves) == ("m", 2, 2)
    assert len(list((root / "m").glob("*"))) == 4
    assert store.publish(marked(4), "m") == 4
    assert (root / "m" / "live.json").read_bytes() == pointer
    assert store.end_trial("m").ended.version == 3
    assert store.rollback("m", expect=2).live == 1
    written = json.loads((root / "m" / "live.json").read_bytes())
    assert written["format_version"] == 2
    assert written["history"][2:] == json.loads(pointer)["history"]


def test_of_two_rollbacks_that_expect_the_same_only_one_is_made(store, folder):
    for version in (2, 3):
        store.promote("m", version, expect=version - 1)
    assert store.rollback("m", expect=3).live == 2
    before = (folder / "live.json").read_bytes()
    for change in (store.rollback, store.retire, lambda *a, **k: store.promote(*a, 1, **k)):
        with pytest.raises(RefusedError, match="expected to be live, but version 2 is"):
            change("m", expect=3)
    assert (folder / "live.json").read_bytes() == before


@on_a_folder
def test_ending_a_trial_never_does_more(store, folder):
    store.promote("m", 2)
    store.promote("m", 3, canary=5)
    first, second = store.end_trial("m"), store.end_trial("m")
    assert (first.live, first.ended.version, second.live, second.ended) == (2, 3, 2, None)
    assert store.rollback("m").live == 1


@on_a_folder
def test_the_history_says_who_and_why(store, folder):
    store.promote("m", 2, note="Comité of May\udcff")
    store.rollback("m", by="ci")
    events = [(event.by, event.note) for event in store.state("m").pointer.history[:2]]
    assert events == [("ci", None), (getuser(), "Comité of May\\udcff")]
    for wrong in ({"note": "x" * 1001}, {"note": 5}, {"expect": "1"}, {"expect": True}):
        with pytest.raises(OptionError):
            store.promote("m", 3, **wrong)


def test_only_a_promotion_brings_a_retired_model_back(store, folder):
    store.promote("m", 2)
    store.promote("m", 3, shadow=True)
    change = store.retire("m")
    assert (change.live, change.was, change.candidate) == (None, 2, None)
    assert store.publish(marked(4), "m") == 4
    for change in (store.rollback, store.set_default, lambda m: store.promote(m, 3, canary=5)):
        with pytest.raises(RefusedError):
            change("m")
    with pytest.raises(NotFoundError, match="is retired"):
        store.load("m")
    assert (store.promote("m", 2).live, store.versions("m")) == (2, [1, 2, 3, 4])


def test_the_default_is_recorded_and_can_be_set(store, root):
    for name in ("early", "prod"):
        store.publish(marked(1), name)
    store.set_default("prod")
    store.publish(marked(2), "early", promote=True)
    mirror = store.mirror()
    if mirror:
        mirror.update()
    assert (store.default(), (mirror or store).default()) == ("prod", "prod")
    (root / "default.json").write_text("[]")
    with pytest.raises(StoreError, match="dtcore default NAME"):
        store.default()
    store.set_default("early")
    assert store.default() == "early"
