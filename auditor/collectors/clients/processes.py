"""Forked processes, for reads that would keep more than one core busy."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import TypeAlias, TypeVar, cast

from auditor.collectors.clients.parallel import dismiss_idle_threads, each

R = TypeVar("R")
Step = Callable[[], None]  # counts one more piece of work as done
Job: TypeAlias = Callable[[Step], R]

_MOST_PROCESSES = 4  # each costs memory, and the judging that follows runs in only one
_NICENESS = 10
_SECONDS_TO_END = 1.0  # for a thread that is nearly done, such as one that imports


def usable_processes() -> int:
    """Return how many processes may share work now, this one included.

    A fork is safe only on Linux, and only while no other thread can hold a lock.
    """
    if sys.platform != "linux":
        return 1
    dismiss_idle_threads()
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            thread.join(_SECONDS_TO_END)
            if thread.is_alive():
                return 1
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)


def in_processes(jobs: Sequence[Job[R]], step: Step) -> list[R]:
    """Return each job's result. The first job runs here, and each other in a process of its own.

    A job whose process cannot start, or dies, is done here instead.
    """
    if len(jobs) > 1:
        jobs = [partial(_apart, job, number, len(jobs)) for number, job in enumerate(jobs)]
    with ExitStack() as stack:
        waits: list[Callable[[], R]] = [partial(jobs[0], step)]
        for job in jobs[1:]:
            try:
                pipe = stack.enter_context(_forked(job))
            except OSError:
                waits.append(partial(job, step))
            else:
                waits.append(partial(_result, pipe, job, step))
        return each(lambda wait: wait(), waits)


def _apart(job: Job[R], number: int, jobs: int, step: Step) -> R:
    """Run a job on its own share of the cores. The settings hold for this thread and its children.

    A process's threads take turns on the GIL, so a hop to another core only loses the cache, and a
    thread that wakes gains nothing by preempting the one that runs. As the jobs take every core,
    they give way to other programs, such as a proxy that their own calls go through.
    """
    if sys.platform == "linux":
        with suppress(OSError):  # a sandbox may refuse any of these
            os.nice(_NICENESS)
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[number::jobs])
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    return job(step)


@contextmanager
def _forked(job: Job[R]) -> Iterator[Connection]:
    reader, writer = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=_serve, args=(job, reader, writer))
    with writer:
        process.start()
    try:
        yield reader
    finally:
        # It may still hold a thread that waits on a silent endpoint. It is reaped at exit.
        process.kill()


def _serve(job: Job[R], reader: Connection, writer: Connection) -> None:
    """Send None for each step, and then the result."""
    reader.close()  # so that a write fails once the parent is gone
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    sending = threading.Lock()

    def send(message: R | None) -> None:
        with sending:
            writer.send(message)

    send(job(partial(send, None)))


def _end_with_parent() -> None:
    """End this process if its parent is killed, or it would read on and hold the output open."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _result(pipe: Connection, job: Job[R], step: Step) -> R:
    try:
        with pipe:
            while (message := pipe.recv()) is None:
                step()
            return cast(R, message)
    except (EOFError, OSError):
        return job(step)
