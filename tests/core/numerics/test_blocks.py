import threading
import time
import weakref
from contextlib import ExitStack

import pytest

from metabodesk.core.errors import Cancelled
from metabodesk.core.numerics.parallel.blocks import aside, by_rows, map_blocks


def UNWATCHED(fraction):
    pass


def test_results_keep_their_order_when_blocks_map_blocks_of_their_own():
    def squares(block):
        inner = map_blocks(lambda one: (block.start + one.start) ** 2, 3, 1, UNWATCHED)
        time.sleep(0.001 * (block.start % 2))
        return inner

    found = map_blocks(squares, 30, 3, UNWATCHED)
    assert [value for part in found for value in part] == [n**2 for n in range(30)]


@pytest.mark.parametrize("failing", range(4))
def test_an_error_in_any_block_reaches_the_caller_and_stops_the_rest(failing):
    begun = []

    def work(block):
        begun.append(block)
        time.sleep(0.002)
        if block.start == failing:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        map_blocks(work, 1000, 1, UNWATCHED)
    assert len(begun) < 1000


def test_nothing_runs_on_after_a_cancel():
    running = set()

    def work(block):
        running.add(threading.get_ident())
        time.sleep(0.01)
        running.remove(threading.get_ident())

    def cancel(fraction):
        if fraction:
            raise Cancelled

    with pytest.raises(Cancelled):
        map_blocks(work, 1000, 1, cancel)
    assert not running


def test_a_busy_pool_keeps_no_finished_matrix_alive():
    release = threading.Event()
    hog = threading.Thread(target=map_blocks, args=(lambda _: release.wait(20), 16, 1, UNWATCHED))
    hog.start()
    time.sleep(0.05)
    matrix = weakref.ref(by_rows(lambda rows: 0.0, (1000, 1000)))
    is_freed = matrix() is None
    release.set()
    hog.join()
    assert is_freed


@pytest.mark.parametrize("is_busy", [False, True])
def test_work_set_aside_is_done_once_whether_or_not_a_core_is_free(is_busy):
    release, calls = threading.Event(), []
    with ExitStack() as stack:
        for _ in range(16 * is_busy):
            stack.enter_context(aside(lambda: release.wait(20)))
        stack.callback(release.set)
        with aside(lambda: calls.append("called") or 42) as result:
            assert [result(), result()] == [42, 42]
    assert calls == ["called"]


def test_work_set_aside_has_ended_when_its_caller_fails():
    begun, ended = threading.Event(), []

    def work():
        begun.set()
        time.sleep(0.02)
        ended.append(True)

    def fail():
        with aside(work):
            begun.wait(20)
            raise Cancelled

    with pytest.raises(Cancelled):
        fail()
    assert ended
