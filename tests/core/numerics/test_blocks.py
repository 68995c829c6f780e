import threading
import time
import weakref

import pytest

from metabodesk.core.errors import Cancelled
from metabodesk.core.numerics.parallel.blocks import by_rows, map_blocks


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
