"""Helper threads never outlive a call, and a call does not depend on them."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from stdmm.engines.cpu import threads


@pytest.fixture
def pool(monkeypatch):
    with ThreadPoolExecutor(1) as own:
        monkeypatch.setattr(threads, "_pool", lambda: own)
        monkeypatch.setattr(threads, "THREADS", 2)
        yield own


@pytest.mark.parametrize("moment", ["asking", "waiting"])
def test_an_interrupt_waits_for_a_helper_that_has_started(moment, pool, monkeypatch):
    started, finished, submit = threading.Event(), [], pool.submit

    def interrupted_submit(*call):
        submit(*call)
        started.wait()
        raise KeyboardInterrupt

    def assist():
        started.set()
        time.sleep(0.02)
        if moment == "waiting":
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            time.sleep(0.02)
        finished.append(True)

    if moment == "asking":
        monkeypatch.setattr(pool, "submit", interrupted_submit)
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threads.with_helpers(1, started.wait, assist)
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert finished


def test_a_helper_that_comes_late_does_nothing(pool):
    free, calls = threading.Event(), []
    pool.submit(free.wait)
    threads.with_helpers(1, lambda: calls.append("own"), lambda: calls.append("late"))
    free.set()
    pool.shutdown()
    assert calls == ["own"]


def test_a_helpers_error_reaches_the_caller(pool):
    started = threading.Event()
    with pytest.raises(ZeroDivisionError):
        threads.with_helpers(1, started.wait, lambda: started.set() or 1 / 0)


def test_the_work_is_done_when_the_pool_has_closed(pool):
    pool.shutdown()
    done = []
    threads.run_all(done.append, [1, 2, 3])
    assert done == [1, 2, 3]
