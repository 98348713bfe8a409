import pytest

from dtcore.errors import OptionError
from dtcore.store import PointerError, RefusedError, Store
from dtcore.store.pointer import Candidate
from tests.store.writers import as_if_filled_by_hand
from tests.trees import loans, marked


@pytest.fixture
def three(tmp_path):
    """Three versions of "m". The second is live, and the first was before."""
    store = Store(tmp_path)
    for mark in (1, 2, 3):
        store.publish(marked(mark), "m", promote=mark == 2)
    return store


def history(store):
    return [(e.action, e.version, e.percent) for e in store.state("m").pointer.history]


def test_each_change_of_a_trial_is_on_record_once(three):
    for how in ({"canary": 10}, {"canary": 10.0}, {"canary": 50}, {"shadow": True}):
        change = three.promote("m", 3, **how)
        assert (change.live, change.was, change.ended) == (2, 2, None)
    assert three.state("m").pointer.candidate == change.candidate == Candidate(3, "shadow", 0)
    expected = [("shadow", 3, None), ("canary", 3, 50), ("canary", 3, 10), ("promote", 2, None)]
    assert history(three)[:4] == expected


@pytest.mark.parametrize(("version", "back"), [(1, 2), (2, 1), (3, 2)])
def test_any_plain_promotion_ends_a_trial(three, version, back):
    three.promote("m", 3, canary=10)
    assert three.promote("m", version).ended == Candidate(3, "canary", 10)
    assert three.state("m").pointer.candidate is None
    assert three.rollback("m").live == back


def test_a_rollback_ends_a_trial_though_no_file_loads(three, tmp_path):
    three.promote("m", 3, canary=10)
    for file in ("2.json", "3.json"):
        (tmp_path / "m" / file).unlink()
    change = three.rollback("m")
    assert (change.live, change.candidate, change.ended.version) == (2, None, 3)
    assert three.rollback("m").live == 1


@pytest.mark.parametrize("how", [{"canary": 10}, {"shadow": True}])
def test_a_candidate_is_checked_like_any_promotion(three, tmp_path, how):
    three.publish(loans(), "m")
    with pytest.raises(RefusedError, match="would break"):
        three.promote("m", 4, **how)
    assert three.promote("m", 4, force=True, **how).differences
    (tmp_path / "m" / "3.json").write_text("{")
    with pytest.raises(RefusedError, match="Cannot load"):
        three.promote("m", 3, force=True, **how)
    (tmp_path / "m" / "live.json").write_text("{")
    with pytest.raises(PointerError):  # a repair would make the candidate live
        three.promote("m", 1, force=True, **how)


def test_a_trial_adopts_files_that_were_copied_in(three, tmp_path):
    as_if_filled_by_hand(tmp_path / "m")
    assert three.promote("m", 1, shadow=True).live == 3
    assert history(three) == [("shadow", 1, None), ("adopt", 3, None)]


@pytest.mark.parametrize("share", [0, -1, 100.5, float("nan"), 2**64, True, "10"])
def test_a_share_is_a_percentage(three, share):
    with pytest.raises(OptionError, match="percentage"):
        three.promote("m", 3, canary=share)
