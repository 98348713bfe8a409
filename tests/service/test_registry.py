"""What is served as the store changes, also in ways that it should not."""

import gc
import os
import shutil
import threading

import pytest

from dtcore.model import format
from dtcore.store import Store
from dtserve import create_app
from dtserve.served import Served
from tests import trees
from tests.server import wait_for


@pytest.fixture
def store(tmp_path):
    """Versions 1 to 3 of `m`. Version 2 is live, after 1."""
    store = Store(tmp_path)
    for mark in (1, 2, 3):
        store.publish(trees.marked(mark), "m", promote=mark < 3)
    return store


def ask(client, **more):
    """The mark of the tree that answered, or the error's code."""
    answer = client.post("/predict", json={"features": {"x": 1}} | more).json
    return answer["error"]["code"] if "error" in answer else answer["prediction"]


def problem_files(client):
    return [problem["file"] for problem in client.get("/models").json["problems"]]


def copy_in(folder, version, mark=None, share=1.0):
    data = format.dumps(trees.marked(mark or version))
    folder.mkdir(exist_ok=True)
    (folder / f"{version}.json").write_bytes(data[: int(len(data) * share)])


def test_only_a_promotion_or_rollback_changes_the_answer_and_at_once(store, client):
    store.publish(trees.marked(4), "m")
    assert (ask(client), ask(client, version=4), ask(client, version=1)) == (2, 4, 1)
    store.promote("m", 4)
    assert ask(client) == 4
    store.rollback("m")
    assert ask(client) == 2


def test_an_empty_store_is_not_ready_until_a_model_is_published(tmp_path, start):
    client = start()
    assert client.get("/health/live").status_code == 200
    assert (client.get("/health/ready").status_code, ask(client)) == (503, "not_ready")
    Store(tmp_path).publish(trees.marked(1), "m")
    assert (ask(client), client.get("/health/ready").status_code) == (1, 200)


def test_the_default_model_is_the_oldest_unless_it_is_set(store, client, start):
    store.publish(trees.marked(7), "a")
    assert (ask(client, model="a"), ask(client), ask(start())) == (7, 2, 2)
    assert ask(start(default_model="a")) == 7
    assert ask(start(default_model="absent")) == "unknown_model"


def test_a_broken_default_model_is_not_replaced_by_another(store, tmp_path, start):
    store.publish(trees.marked(7), "a")
    for version in (1, 2):
        (tmp_path / f"m/{version}.json").write_text("{")
    client = start()
    assert (ask(client), ask(client, model="a")) == ("not_ready", 7)


def test_a_model_that_cannot_be_prepared_stops_no_other(store, start, monkeypatch):
    def prepare(name, stored, strict):
        return Served(name, stored, strict=strict) if name == "m" else 1 // 0

    store.publish(trees.marked(7), "a")
    monkeypatch.setattr("dtserve.registry.shelf.Served", prepare)
    client = start()
    assert (ask(client), ask(client, model="a")) == (2, "not_ready")
    assert problem_files(client) == ["a/1.json"]


def test_a_file_goes_live_when_its_copy_is_whole(tmp_path, start, caplog):
    copy_in(tmp_path / "m", 9)
    client = start()
    for share in (0, 0.5):
        copy_in(tmp_path / "m", 10, share=share)
        assert (problem_files(client), ask(client)) == (["m/10.json"], 9)
    assert caplog.text.count(str(tmp_path / "m/10.json")) == 1
    copy_in(tmp_path / "m", 10)
    wait_for(lambda: ask(client) == 10)
    assert problem_files(client) == []


def test_without_a_pointer_a_replaced_file_is_served_and_a_lost_one_kept(tmp_path, start):
    copy_in(tmp_path / "m", 1)
    copy_in(tmp_path / "m", 2)
    client = start()
    copy_in(tmp_path / "m", 2, mark=20)
    assert (problem_files(client), ask(client)) == ([], 20)
    (tmp_path / "m/2.json").unlink()
    assert (problem_files(client), ask(client)) == (["m/2.json"], 20)


@pytest.mark.parametrize(
    ("file", "harm"),
    [
        ("m/live.json", lambda path: path.write_text("{")),
        ("m/live.json", lambda path: path.unlink()),
        ("m/2.json", lambda path: path.write_text("{")),
        ("m/2.json", lambda path: path.unlink()),
        ("m/2.json", lambda path: copy_in(path.parent, 2, mark=20)),
        ("m/3.json", lambda path: path.write_text("")),
        ("m/live.json", lambda path: shutil.rmtree(path.parent)),
        ("m/live.json", lambda path: shutil.rmtree(path.parent.parent)),
    ],
)
def test_harm_to_the_store_is_reported_and_changes_no_answer(
    client, tmp_path, tmp_path_factory, file, harm
):
    backup = shutil.copytree(tmp_path, tmp_path_factory.mktemp("backup") / "store")
    assert ask(client, version=1) == 1
    harm(tmp_path / file)
    assert (ask(client), problem_files(client), ask(client)) == (2, [file], 2)
    assert ask(client, version=1) == 1
    assert client.get("/health/ready").status_code == 200
    assert str(tmp_path) not in client.get("/models").text
    shutil.copytree(backup, tmp_path, dirs_exist_ok=True)
    assert (problem_files(client), ask(client)) == ([], 2)


def test_at_start_a_broken_live_file_falls_back_to_where_rollback_would_go(store, tmp_path, start):
    (tmp_path / "m/2.json").write_text("{")
    client = start()
    assert (ask(client), problem_files(client)) == (1, ["m/2.json"])
    assert ask(client, version=2) == "unavailable_version"
    copy_in(tmp_path / "m", 2)
    wait_for(lambda: ask(client) == 2)


def test_at_start_an_unreadable_pointer_serves_nothing(store, tmp_path, start):
    (tmp_path / "m/live.json").write_text("")
    client = start()
    assert (ask(client), ask(client, version=3)) == ("not_ready", "not_ready")
    assert "m/live.json" in client.get("/health/ready").json["error"]["message"]
    store.promote("m", 1, force=True)
    assert ask(client) == 1


def test_a_name_that_is_removed_and_trained_anew_forgets_its_old_trees(store, client, tmp_path):
    assert (ask(client, version=1), ask(client, version=3)) == (1, 3)
    shutil.rmtree(tmp_path / "m")
    store.publish(trees.marked(10), "m")
    assert (ask(client), ask(client, version=3)) == (10, "unknown_version")


def test_retired_and_pinned_versions_are_freed(store, start):
    for mark in range(1, 31):
        store.publish(trees.marked(mark), "many")
    client = start(default_model="many")
    for version in range(1, 31):
        store.promote("many", version)
        assert (ask(client), ask(client, version=31 - version)) == (version, 31 - version)
    client.get("/models")

    def n_loaded():
        gc.collect()  # which does nothing while the watcher's thread is collecting
        return sum(type(each) is Served and each.name == "many" for each in gc.get_objects())

    wait_for(lambda: n_loaded() <= 7)


def test_a_store_without_pointers_is_followed_again_after_an_outage(tmp_path, start):
    folder, away = tmp_path / "m", tmp_path / ".away"
    copy_in(folder, 1)
    client = start()
    folder.rename(away)
    folder.symlink_to(folder)  # a loop, which not even root can list
    assert (problem_files(client), ask(client)) == (["m/live.json"], 1)
    folder.unlink()
    away.rename(folder)
    copy_in(folder, 2)
    assert (problem_files(client), ask(client)) == ([], 2)


def test_a_default_model_that_is_absent_is_a_problem_until_it_is_published(store, start, caplog):
    client = start(default_model="late")
    assert problem_files(client) == [None]
    assert caplog.text.count("no model 'late' to be the default") == 1
    store.publish(trees.marked(7), "late")
    assert (ask(client), problem_files(client)) == (7, [])


def test_a_pinned_version_follows_its_file(store, client, tmp_path):
    assert ask(client, version=3) == 3
    copy_in(tmp_path / "m", 3, mark=30)
    assert ask(client, version=3) == 30
    (tmp_path / "m/3.json").unlink()
    assert store.publish(trees.marked(4), "m") == 4
    assert (ask(client, version=3), ask(client, version=4)) == ("unknown_version", 4)


def test_an_older_model_that_is_copied_in_is_not_the_default(store, tmp_path, tmp_path_factory):
    prod = tmp_path_factory.mktemp("prod")
    Store(prod).publish(trees.marked(7), "prod")
    running = create_app(store=prod).test_client()
    shutil.copytree(tmp_path / "m", prod / "m")
    assert (ask(running, model="m"), problem_files(running), ask(running)) == (2, [], 7)
    assert ask(create_app(store=prod).test_client()) == 7
    (prod / "default.json").unlink()  # as in a store of the first release
    assert (problem_files(running), ask(running)) == ([None], 7)
    Store(prod).set_default("m")
    assert problem_files(running) == []
    Store(prod).set_default("prod")
    assert ask(running) == 7


def test_a_server_that_starts_without_the_pointer_serves_nothing(store, tmp_path, start):
    (tmp_path / "m/live.json").unlink()
    client = start()
    assert (ask(client), problem_files(client)) == ("not_ready", ["m/live.json"])


def test_a_folder_that_is_copied_in_name_order_waits_for_its_pointer(store, client, tmp_path):
    (tmp_path / "copy").mkdir()
    for file in sorted((tmp_path / "m").glob("[!.]*")):
        client.get("/models")
        assert ask(client, model="copy") in ("unknown_model", "not_ready")
        shutil.copy(file, tmp_path / "copy")
    assert ask(client, model="copy") == 2


def test_no_older_version_stands_in_for_one_that_cannot_be_read(store, tmp_path, start):
    (tmp_path / "m/2.json").unlink()
    (tmp_path / "m/2.json").symlink_to("2.json")  # a loop, which not even root can read
    assert ask(start()) == "not_ready"


def test_a_retired_model_answers_nothing_until_it_is_promoted(store, client, start):
    store.publish(trees.marked(7), "a")
    assert (ask(client, version=1), ask(client, model="a")) == (1, 7)
    store.retire("m")
    for each in (client, start()):
        assert {ask(each), ask(each, model="m"), ask(each, version=1)} == {"unknown_model"}
        listing = each.get("/models").json
        assert ([model["name"] for model in listing["models"]], listing["problems"]) == (["a"], [])
        assert each.get("/v2/health/ready").status_code == 200
    store.promote("m", 3)
    assert ask(client) == 3


def test_an_unknown_name_costs_no_look_at_other_models(store, start, monkeypatch):
    client = start(poll_seconds=3600)
    listed, scandir, asker = [], os.scandir, threading.get_ident()

    def watched(path):
        if threading.get_ident() == asker:
            listed.append(path.name)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", watched)
    assert [ask(client, model=name) for name in ("nope", "../m")] == ["unknown_model"] * 2
    assert listed == ["nope"]


def test_the_store_is_polled_as_often_as_asked(tmp_path, start):
    copy_in(tmp_path / "m", 1)
    seldom, often = start(poll_seconds=3600), start(poll_seconds=0.05)
    copy_in(tmp_path / "m", 2)
    wait_for(lambda: ask(often) == 2)
    assert ask(seldom) == 1
