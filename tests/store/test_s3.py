"""What only S3 does: lost calls and answers, keys, and addresses."""

import os
import traceback

import pytest

from dtcore.store import Store, StoreError, UnreachableError, s3
from tests.s3 import KEY, SECRET
from tests.store.writers import start
from tests.trees import loans, marked


@pytest.fixture
def root(bucket, relay, monkeypatch):
    monkeypatch.setattr(s3, "_PAUSES", (0, 0, 0))
    return bucket


def first_write_of(file, meanwhile=lambda: None):
    unseen = [file]

    def matches(call):
        if found := unseen and call.startswith("PUT") and call.endswith(file):
            unseen.clear()
            meanwhile()
        return found

    return matches


@pytest.mark.parametrize("loss", ["loses_call", "loses_answer"])
@pytest.mark.parametrize("file", ["1.json", "live.json"])
def test_a_repeated_write_publishes_once(store, relay, loss, file):
    setattr(relay, loss, first_write_of(file))
    assert store.publish(marked(1), "m") == 1
    assert (store.versions("m"), store.state("m").pointer.counter) == ([1], 1)
    assert sum(call.startswith("PUT") and call.endswith(file) for call in relay.calls) == 2


def test_a_rivals_write_of_the_same_bytes_is_not_taken_for_ours(store, folder, relay):
    relay.loses_call = first_write_of("4.json", lambda: store.publish(marked(4), "m"))
    assert store.publish(marked(4), "m") == 5


@pytest.mark.parametrize("loss", ["loses_call", "loses_answer"])
def test_a_repeated_write_rolls_back_once(store, folder, relay, loss):
    store.promote("m", 2)
    store.promote("m", 3)
    setattr(relay, loss, first_write_of("live.json"))
    assert store.rollback("m").live == store.live("m") == 2


def test_a_rollback_that_another_writer_built_on_is_not_made_again(store, folder, relay):
    store.promote("m", 2)
    relay.loses_answer = first_write_of("live.json", lambda: store.promote("m", 3))
    assert store.rollback("m").live == 1
    assert (store.live("m"), store.state("m").pointer.counter) == (3, 4)


def test_a_write_that_is_never_confirmed_says_so(store, folder, relay):
    relay.loses_answer = lambda call: call.startswith("PUT")
    with pytest.raises(UnreachableError, match=r"may have been made.*dtcore versions m"):
        store.promote("m", 2)
    assert (store.live("m"), store.state("m").pointer.counter) == (2, 2)


def test_an_unreachable_live_file_does_not_waive_the_check_of_a_promotion(store, folder, relay):
    store.publish(loans(), "m")
    relay.loses_call = lambda call: call.endswith("/1.json")
    with pytest.raises(UnreachableError, match=r"1\.json: S3 does not answer"):
        store.promote("m", 4)
    assert store.live("m") == 1


def test_other_keys_are_ignored(store, folder, root):
    for key in ("notes.txt", "m/old/9.json", "m/011.json", ".hidden/1.json", "empty/a/1.json"):
        (root / key).write_text("broken")
    mirror = store.mirror()
    mirror.update()
    for reader in (store, mirror):
        assert (reader.names(), reader.versions("m")) == (["m"], [1, 2, 3])


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("AWS_SECRET_ACCESS_KEY", f"{SECRET}x", r"refused \(SignatureDoesNotMatch\)"),
        ("AWS_ACCESS_KEY_ID", f"{KEY}x", r"refused \(InvalidAccessKeyId\)"),
        ("AWS_ACCESS_KEY_ID", f"{KEY}\nx", "AWS_ACCESS_KEY_ID holds"),
        ("AWS_SECRET_ACCESS_KEY", "", "no credentials"),
        ("AWS_ENDPOINT_URL", f"http://{KEY}:{SECRET}@127.0.0.1", "without keys"),
        ("AWS_ENDPOINT_URL", "127.0.0.1:8333", "must be like"),
    ],
)
def test_errors_name_the_cause_and_no_key(bucket, monkeypatch, variable, value, message):
    with monkeypatch.context() as patch:
        patch.setenv(variable, value)
        with pytest.raises(StoreError, match=message) as refusal:
            Store(str(bucket)).publish(marked(1), "m")
    shown = "".join(traceback.format_exception(refusal.value))
    assert KEY not in shown
    assert SECRET not in shown


def test_keys_may_end_with_a_line_end(bucket):
    os.environ.update(AWS_ACCESS_KEY_ID=f"{KEY}\n", AWS_SECRET_ACCESS_KEY=f"{SECRET}\r\n")
    assert Store(f"{bucket}/").publish(marked(1), "m") == 1


def test_with_look_ups_off_and_no_keys_nobody_is_asked(bucket, relay):
    del os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
    with pytest.raises(StoreError, match="no credentials"):
        Store(str(bucket))
    assert relay.calls == []


@pytest.mark.parametrize("rest", ["", "/a", "b//a", "b/../a", "b/a?x=1", f"{KEY}:{SECRET}@b/a"])
def test_a_wrong_address_is_refused_and_not_echoed(bucket, rest):
    with pytest.raises(StoreError, match="s3://BUCKET/PREFIX") as refusal:
        Store(f"s3://{rest}")
    assert SECRET not in str(refusal.value)


def test_a_missing_bucket_is_not_an_empty_store(bucket):
    with pytest.raises(StoreError, match="no such bucket"):
        Store("s3://absent/models").names()


def test_a_forked_process_is_told_why_instead_of_hanging(store):
    code = """
store.names()
if os.fork() == 0:
    try:
        store.names()
    except StoreError as error:
        print(error, flush=True)
    os._exit(0)
"""
    assert "without --preload" in start(store, code).communicate(timeout=30)[0]


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (403, "AccessDenied", "access is refused"),
        (400, "InvalidArgument", "S3 answered 400"),
        (503, "SlowDown", "failing with 503"),
    ],
)
def test_an_unreadable_live_file_stops_a_promotion(store, relay, status, code, message):
    for tree in (loans(), marked(2)):
        store.publish(tree, "redirect-risk")
    relay.refuses = lambda call: call.endswith("/1.json") and (status, code)
    with pytest.raises(StoreError, match=message):
        store.promote("redirect-risk", 2)
    assert store.live("redirect-risk") == 1


@pytest.mark.parametrize("method", ["GET", "PUT"])
def test_a_request_that_timed_out_is_made_again(store, folder, relay, method):
    refusals = [(400, "RequestTimeout")]
    relay.refuses = lambda call: call.startswith(method) and refusals and refusals.pop()
    assert (store.promote("m", 2).live, refusals) == (2, [])
