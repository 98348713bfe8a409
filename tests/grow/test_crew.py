import threading

import numpy as np
import pytest

from dtcore.grow.crew import grow_together
from dtcore.grow.state import TASK
from tests.server import wait_for


def halve_the_last(stack, _budget):
    """Stands in for the kernel: a node of several items has two children."""
    start, end = stack["start"][-1], stack["end"][-1]
    children = np.zeros(2 * (end - start > 1), TASK)
    if len(children):
        middle = (start + end) // 2
        children["start"], children["end"] = (start, middle), (middle, end)
    return np.concatenate([stack[:-1], children])


def root_of(n_items):
    root = np.zeros(1, TASK)
    root["end"] = n_items
    return root


@pytest.mark.parametrize("jobs", [2, 5])
def test_every_node_is_grown_once(jobs):
    grown = []

    def advance(stack, budget):
        grown.append((stack["start"][-1], stack["end"][-1]))
        return halve_the_last(stack, budget)

    grow_together(root_of(300), advance, jobs, 0, 10)
    assert len(set(grown)) == len(grown) == 599


def test_a_long_turn_is_cut_short_for_a_thread_that_has_run_out():
    long_turn_began, seen = threading.Event(), []

    def advance(stack, budget):
        if stack["end"][-1] - stack["start"][-1] == 2:
            return halve_the_last(stack, budget)
        if stack["start"][-1] == 0:
            assert long_turn_began.wait(10)
        else:
            seen.append(int(budget[0]))
            long_turn_began.set()
            seen.append(wait_for(lambda: budget[0] < 99 and int(budget[0])))
        return stack[:0]

    grow_together(root_of(2), advance, 2, 5, 99)
    assert seen == [99, 5]


@pytest.mark.parametrize("in_the_caller", [False, True])
def test_an_error_in_any_thread_ends_them_all(in_the_caller):
    caller = threading.current_thread()

    def advance(stack, budget):
        if len(stack) > 3 and (threading.current_thread() is caller) == in_the_caller:
            raise MemoryError
        return halve_the_last(stack, budget)

    with pytest.raises(MemoryError):
        grow_together(root_of(2**40), advance, 3, 0, 10)
