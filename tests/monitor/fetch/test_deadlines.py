import threading
import time

from monitor.fetch.deadlines import Deadlines


def test_an_earlier_deadline_wakes_the_watcher_and_a_cancelled_one_never_comes():
    deadlines, distant, cancelled, due = Deadlines(), threading.Event(), threading.Event(), threading.Event()
    deadlines.set(distant.set, time.monotonic() + 1e12)
    deadlines.set(cancelled.set, time.monotonic() + 3600)
    deadlines.cancel(cancelled.set)
    for _ in range(3):
        deadlines.set(due.set, time.monotonic())
        assert due.wait(20)
        due.clear()
    assert list(deadlines._due) == [distant.set]
