"""Writers that race, on each back end."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.store.writers import start
from tests.trees import assert_same_tree, marked


def test_racing_processes_lose_no_version_and_no_promotion(store, root):
    n_each = 10 if isinstance(root, Path) else 3  # SeaweedFS has a racing writer wait a second
    code = """
print(flush=True); input()
for mark in range(int(sys.argv[2]), int(sys.argv[3])):
    print(mark, store.publish(marked(mark), "m", promote=True))
"""
    racers = [start(store, code, first, first + n_each) for first in (100, 200, 300)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        print(file=racer.stdin, flush=True)
    lines = [line.split() for racer in racers for line in racer.communicate()[0].splitlines()]
    marks = {int(version): int(mark) for mark, version in lines}
    assert sorted(marks) == store.versions("m") == list(range(1, 3 * n_each + 1))
    for version, mark in marks.items():
        assert_same_tree(store.load("m", version), marked(mark))
    pointer = store.state("m").pointer
    assert {event.version for event in pointer.history} == set(marks)
    assert pointer.counter == len(pointer.history)


def test_racing_rollbacks_each_go_one_step(store):
    for mark in range(5):
        store.publish(marked(mark), "m", promote=True)
    with ThreadPoolExecutor(4) as pool:
        assert sorted(change.live for change in pool.map(store.rollback, "m" * 4)) == [*range(1, 5)]


def test_racing_writers_of_the_same_tree_get_a_number_each(store):
    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(store.publish, [marked(1)] * 3, "m" * 3)) == [1, 2, 3]
