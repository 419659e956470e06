"""Threads for work that waits on the network."""

import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
Chore = Callable[[], object]  # work that only prepares, such as an import

_idle: list["_Worker"] = []


@contextmanager
def threads(width: int) -> Iterator[ThreadPoolExecutor]:
    """Give a pool that is left without waiting, so that a stuck read does not hold up Ctrl-C."""
    pool = ThreadPoolExecutor(width)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def each(work: Callable[[T], R], items: Iterable[T], width: int = 8) -> list[R]:
    """Work on the items side by side, and return the results in their order."""
    items = list(items)
    if len(items) < 2:
        return [work(item) for item in items]
    with threads(width) as pool:
        return list(pool.map(work, items))


def by_key(work: Callable[[T], R], keys: Iterable[T], width: int = 8) -> dict[T, R]:
    """Work once on each distinct key, side by side."""
    keys = list(dict.fromkeys(keys))
    return dict(zip(keys, each(work, keys, width), strict=True))


@contextmanager
def alongside(work: Callable[[threading.Event], None]) -> Iterator[None]:
    """Run `work` in a thread beside the body of the `with`. Its event is set when the body ends."""
    done = threading.Event()
    thread = threading.Thread(target=work, args=(done,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
    thread.join()  # not after an error, so that Ctrl-C waits for nothing


def meanwhile(chores: Iterator[Chore]) -> AbstractContextManager[None]:
    """Do chores while the body of the `with` waits: at least one, and no new one once it is done.

    Whoever needs a chore's result does the work again, and so meets any error itself.
    """

    def work(done: threading.Event) -> None:
        for chore in chores:
            with suppress(Exception):
                chore()
            if done.is_set():
                return

    return alongside(work)


def within(seconds: float, work: Callable[[], R]) -> R:
    """Return what `work` returns, or raise TimeoutError and leave it behind.

    A socket's timeout starts again with each byte, and the libraries wait for a login program
    without end. So the work gets a thread that does not keep the process alive.
    """
    try:
        worker = _idle.pop()
    except IndexError:
        worker = _Worker()
        worker.start()
    outcome: Future[R] = Future()
    worker.inbox.put((work, outcome))
    try:
        return outcome.result(min(seconds, threading.TIMEOUT_MAX))
    except TimeoutError:
        if not outcome.done():
            _kill_program_of(worker)
        raise


def dismiss_idle_threads() -> None:
    """End the threads that `within` keeps for its next call."""
    with suppress(IndexError):
        while True:
            _idle.pop().inbox.put(None)


class _Worker(threading.Thread):
    """A thread that is used again, as a fleet would otherwise start one for each request."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.inbox: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()

    def run(self) -> None:
        while task := self.inbox.get():
            self._do(*task)
            del task  # or an idle thread would hold on to a whole reply

    def _do(self, work: Callable[[], R], outcome: Future[R]) -> None:
        try:
            finish = partial(outcome.set_result, work())
        except BaseException as error:
            finish = partial(outcome.set_exception, error)
        _idle.append(self)  # first, so that whoever waits can dismiss it
        finish()


def _kill_program_of(thread: threading.Thread) -> None:
    """Kill the program that a thread waits for. The libraries keep it only on their stack."""
    innermost = sys._current_frames().get(thread.ident or 0)
    if innermost is None:
        return
    for frame, _ in traceback.walk_stack(innermost):
        if isinstance(program := frame.f_locals.get("self"), subprocess.Popen):
            program.kill()
