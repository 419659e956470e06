"""Work that is done while calls wait."""

import threading
import time

from auditor.collectors.clients.parallel import meanwhile


def test_chores_that_did_not_fit_are_left_for_the_next_wait():
    log, begun = [], threading.Event()

    def slow():
        begun.set()
        time.sleep(0.5)
        log.append("slow")

    chores = iter([slow, lambda: log.append("next")])
    with meanwhile(chores):
        begun.wait(30)
    assert log == ["slow"]
    with meanwhile(chores):
        pass
    assert log == ["slow", "next"]


def test_a_chore_that_fails_stops_nothing():
    reached = threading.Event()
    with meanwhile(iter([lambda: 1 / 0, reached.set])):
        assert reached.wait(30)
