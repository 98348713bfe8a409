import json
import os
import shutil
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace

import pytest

from dtcore.errors import ModelError, OptionError
from dtcore.model import format
from dtcore.store import InvalidNameError, NotFoundError, RefusedError, Store, StoreError, resolve
from tests.store.writers import as_if_filled_by_hand
from tests.trees import assert_same_tree, loans, marked

only_local = pytest.mark.parametrize("root", ["local"], indirect=True)


def history(store):
    return [(event.action, event.version) for event in store.state("m").pointer.history][::-1]


def test_only_a_first_version_goes_live_unasked(store, folder):
    assert (store.names(), store.versions("m"), store.live("m")) == (["m"], [1, 2, 3], 1)
    assert_same_tree(store.load("m"), marked(1))
    assert_same_tree(store.load("m", 3), marked(3))
    assert store.publish(SimpleNamespace(tree=marked(4)), "m", promote=True) == store.live("m") == 4


def test_rollbacks_retrace_promotions(store, folder):
    for version in (3, 2, 2, 3):
        store.promote("m", version)
    assert [store.rollback("m").live for _ in range(3)] == [2, 3, 1]
    with pytest.raises(RefusedError, match="No earlier version"):
        store.rollback("m")
    promotions = [("promote", 3), ("promote", 2), ("promote", 3)]
    rollbacks = [("rollback", 2), ("rollback", 3), ("rollback", 1)]
    assert history(store) == [("publish", 1), *promotions, *rollbacks]
    pointer = json.loads((folder / "live.json").read_text())
    assert pointer["counter"] == 7
    assert pointer["history"][0]["sha256"] == sha256((folder / "1.json").read_bytes()).hexdigest()


def test_a_version_that_was_rolled_back_is_not_returned_to(store, folder):
    store.promote("m", 2)
    store.rollback("m")
    store.promote("m", 3)
    assert store.rollback("m").live == 1


@only_local
def test_versions_compare_as_numbers_and_other_files_are_ignored(store, folder):
    for name in ("10.json", "9.json", "011.json", "0.json", "12.json.bak", ".13.json", "１４.json"):
        (folder / name).write_text("broken")
    (folder / "11.json").mkdir()
    (folder.parent / "notes.txt").touch()
    (folder.parent / "empty").mkdir()
    (folder.parent / "loop").symlink_to("loop")
    shutil.copytree(folder, folder.parent / "..data")
    assert (store.names(), store.versions("m")) == (["m"], [1, 2, 3, 9, 10])
    assert store.publish(marked(12), "m") == 12


def test_a_released_number_is_never_used_again(store, folder):
    store.promote("m", 3)
    store.rollback("m")
    (folder / "3.json").unlink()
    assert store.publish(marked(4), "m") == 4


def test_without_a_pointer_the_highest_valid_version_is_live_and_stays_so(store, folder):
    as_if_filled_by_hand(folder)
    (folder / "4.json").write_text("{")
    assert store.live("m") == 3
    assert store.publish(marked(5), "m") == 5
    assert (store.live("m"), history(store)) == (3, [("adopt", 3)])


def test_a_promotion_without_a_pointer_can_be_rolled_back(store, folder):
    as_if_filled_by_hand(folder)
    with pytest.raises(RefusedError, match="No earlier version"):
        store.rollback("m")
    assert store.promote("m", 1).was == 3
    assert store.rollback("m").live == 3


def test_the_first_valid_version_goes_live(store, root, tmp_path):
    (tmp_path / "models/m").mkdir(parents=True)
    (root / "m/1.json").write_text("")
    with pytest.raises(ModelError, match=r"1\.json.*empty"):
        store.live("m")
    assert store.publish(marked(2), "m") == store.live("m") == 2


def test_a_tree_that_would_not_load_is_not_stored(store):
    tree = marked(1)
    tree.stats.value[1] = float("nan")
    with pytest.raises(ModelError, match="Node 1"):
        store.publish(tree, "m")
    assert store.names() == []


def test_a_broken_version_never_goes_live(store, folder):
    store.promote("m", 2)
    (folder / "1.json").unlink()
    (folder / "3.json").write_text("{")
    with pytest.raises(RefusedError, match=r"3\.json.*cut short"):
        store.promote("m", 3, force=True)
    with pytest.raises(RefusedError, match="Cannot roll back to version 1"):
        store.rollback("m")
    assert store.live("m") == 2


def test_a_breaking_version_needs_force_but_a_rollback_does_not(store, folder):
    with pytest.raises(RefusedError, match="Version 4 is stored, but is not live") as refusal:
        store.publish(loans(), "m", promote=True)
    assert "Feature 'income' is new." in refusal.value.differences
    assert store.live("m") == 1
    assert store.promote("m", 4, force=True).differences == refusal.value.differences
    change = store.rollback("m")
    assert (change.was, change.live) == (4, 1)
    assert "Feature 'x' is new." in change.differences


def test_with_a_broken_live_file_callers_are_those_of_the_fallback(store, folder):
    store.publish(loans(), "m")
    store.promote("m", 2)
    (folder / "2.json").write_text("{")
    with pytest.raises(ModelError, match=r"2\.json"):
        store.load("m")
    with pytest.raises(RefusedError, match="break"):
        store.promote("m", 4)
    assert store.rollback("m").live == 1


def test_a_released_file_that_was_altered_is_refused(store, folder):
    (folder / "1.json").write_bytes((folder / "2.json").read_bytes())
    with pytest.raises(ModelError, match="changed since it was released"):
        store.load("m")


def test_a_checkout_with_other_line_ends_is_not_an_alteration(store, folder):
    for file in folder.glob("*.json"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert_same_tree(store.load("m"), marked(1))
    store.promote("m", 2)
    (folder / "2.json").write_bytes(format.dumps(marked(2)))
    assert_same_tree(store.load("m"), marked(2))


@pytest.mark.parametrize("content", ["", "{", "[]", '{"format_version": 2}', '{"live": 3}'])
def test_a_broken_pointer_releases_nothing_until_it_is_replaced(store, folder, content):
    (folder / "live.json").write_text(content)
    for action in (
        lambda: store.load("m"),
        lambda: store.rollback("m"),
        lambda: store.promote("m", 2),
        lambda: store.publish(marked(4), "m"),
    ):
        with pytest.raises(StoreError, match=r"live\.json.*--force"):
            action()
    assert store.promote("m", 2, force=True).was is None
    assert store.live("m") == 2
    assert [kept.read_text() for kept in folder.glob("live.json.broken-*")] == [content]


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: path.symlink_to("gone")])
@only_local
def test_a_pointer_that_is_no_file_is_not_taken_for_none(store, folder, make):
    (folder / "live.json").unlink()
    make(folder / "live.json")
    store.probe("m")
    with pytest.raises(StoreError, match=r"Cannot read .*live\.json"):
        store.live("m")
    with pytest.raises(StoreError, match=r"Cannot read .*live\.json"):
        store.publish(marked(4), "m")


@pytest.mark.parametrize(
    ("end", "live"), [(lambda s: s.rollback("m"), 2), (lambda s: s.promote("m", 3), 3)]
)
def test_a_rollback_or_a_promotion_ends_a_trial(store, folder, end, live):
    store.promote("m", 2)
    pointer = json.loads((folder / "live.json").read_text())
    pointer["candidate"] = {"version": 3, "role": "canary", "percent": 10}
    (folder / "live.json").write_text(json.dumps(pointer))
    assert end(store).live == live
    assert store.state("m").pointer.candidate is None
    assert store.rollback("m").live == live - 1


def test_the_probe_differs_after_every_change_and_only_then(store, folder):
    seen = [store.probe("m")]
    for _ in range(8):
        for change in (lambda: store.promote("m", 2), lambda: store.rollback("m")):
            change()
            if isinstance(folder, Path):
                os.utime(folder / "live.json", (0, 0))
            seen.append(store.probe("m"))
    store.promote("m", 1)
    assert store.probe("m") == seen[-1]
    for file in folder.glob("*"):
        file.unlink()
    seen.append(store.probe("m"))
    store.publish(marked(1), "m")
    seen.append(store.probe("m"))
    assert len(set(seen)) == len(seen)


@only_local
def test_the_oldest_model_stays_so_when_the_store_is_copied(store, tmp_path):
    assert store.oldest() is None
    for name in ("c", "a", "b", "c"):
        store.publish(marked(1), name, promote=True)
    for age, file in enumerate(sorted(tmp_path.glob("models/*/*"))):
        os.utime(file, (age, age))
    assert store.oldest() == "c"


@only_local
def test_a_model_copied_in_by_hand_keeps_its_age_once_it_has_a_pointer(store, folder):
    (folder.parent / "z").mkdir()
    os.utime(shutil.copy(folder / "1.json", folder.parent / "z"), (1000, 1000))
    assert store.oldest() == "z"
    store.publish(marked(2), "z")
    os.utime(folder.parent / "z/1.json")
    assert store.oldest() == "z"


@pytest.mark.parametrize("name", ["a", "7", "_x-1.v2", "prêts", "贷款", "ऋण-जोखिम", "x" * 200])
def test_names_of_any_script(store, name):
    store.publish(marked(1), name)
    assert store.names() == [name]


@pytest.mark.parametrize(
    "name",
    [
        *("", ".", "..", "../m", "a/b", "a\\b", ".m", "m.", "m\n", "m\0", "a b", "m@1", "m.json"),
        *("x" * 201, "贷" * 67, "m\udc80", "m\u202e", None),
    ],
)
@only_local
def test_other_names_touch_nothing(store, tmp_path, name):
    for action in (store.load, store.versions, store.rollback, store.probe, store.file):
        with pytest.raises(InvalidNameError):
            action(name)
    with pytest.raises(InvalidNameError):
        store.publish(marked(1), name)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("version", [4, 0, -1, 10**30, True])
def test_an_unknown_version_is_told_the_known_ones(store, folder, version):
    with pytest.raises(NotFoundError, match="1, 2, 3"):
        store.promote("m", version)


def test_an_unknown_model_is_told_the_nearest(store):
    with pytest.raises(NotFoundError, match="store is empty"):
        store.rollback("loan")
    store.publish(loans(), "loans")
    with pytest.raises(NotFoundError, match="Did you mean 'loans'"):
        store.promote("loan", 1)


def test_a_store_must_be_a_folder_or_on_s3(tmp_path):
    with pytest.raises(StoreError, match="cannot be at a 'gs' address"):
        Store("gs://bucket/models")
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="Not a directory"):
        Store(tmp_path / "file").names()
    with pytest.raises(StoreError, match="Not a directory"):
        Store(tmp_path / "file").publish(marked(1), "m")


@only_local
def test_a_reference_may_be_a_path(store, folder):
    found = resolve(store, f"{folder}/2.json")
    assert_same_tree(found.tree, marked(2))
    assert (found.version, found.file) == (None, f"{folder}/2.json")


def test_a_stamp_follows_its_file(store, folder):
    stamps = [store.stamp("m", 2)]
    store.promote("m", 2)
    assert store.stamp("m", 2) == stamps[0]
    for change in (lambda file: file.write_text("{"), lambda file: file.unlink()):
        change(folder / "2.json")
        stamps.append(store.stamp("m", 2))
    assert len(set(stamps)) == 3


def test_references(store, folder):
    for reference, mark, version in [("m", 1, 1), ("m@3", 3, 3)]:
        found = resolve(store, reference)
        assert_same_tree(found.tree, marked(mark))
        assert (found.version, found.file) == (version, f"{folder}/{mark}.json")
    for reference in ("m@", "m@two", "m@1@2", "m@9", "n"):
        with pytest.raises(NotFoundError):
            resolve(store, reference)


@pytest.mark.parametrize("version", [None, "2", 2.5, "../m/1"])
def test_only_a_whole_number_can_be_promoted(store, folder, version):
    with pytest.raises(OptionError, match="whole number"):
        store.promote("m", version)


def test_an_empty_location_is_not_the_current_folder():
    with pytest.raises(StoreError, match="empty"):
        Store("")
