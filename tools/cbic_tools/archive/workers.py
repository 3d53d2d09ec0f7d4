"""Runs a job over many files, in several processes."""

import errno
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import Protocol, Self, TypeVar

from cbic.cores import usable_cores
from cbic_tools.archive.entry import Failure
from cbic_tools.errors import explain
from cbic_tools.raster import BLOCK_BYTES


class Task(Protocol):
    @property
    def path(self) -> str: ...
    @property
    def size(self) -> int: ...


T = TypeVar("T", bound=Task)
R = TypeVar("R")

_BATCH_FILES, _BATCH_BYTES = 128, 16 << 20
_SECONDS_TO_CLEAR_UP = 2


def attempt(job: Callable[[T], R], task: T) -> R | Failure:
    """One bad file does not stop the rest, but a full disk does."""
    try:
        return job(task)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
            raise
        return Failure(task.path, error.strerror or explain(error))
    except Exception as error:
        return Failure(task.path, explain(error))


def threads_for(task: Task, width: int) -> int:
    """A large file may be all that is left to do, so it takes a thread for each worker."""
    return width if task.size > BLOCK_BYTES else 1


def one_by_one(job: Callable[[T], R], tasks: list[T]) -> list[R | Failure]:
    return [attempt(job, task) for task in tasks]


def _start_worker(lifeline: Connection) -> None:
    def end_with_parent() -> None:
        with suppress(EOFError):
            lifeline.recv()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_SECONDS_TO_CLEAR_UP)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _stoppable(job: Callable[[list[T]], list[R]], batch: list[T]) -> list[R]:
    """SIGTERM unwinds the job, which removes its partial output, and then ends the worker."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return job(batch)
    except KeyboardInterrupt:
        os._exit(1)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _submit_shielded(
    pool: Executor, job: Callable[[list[T]], list[R]], batch: list[T]
) -> Future[list[R]]:
    """A worker that starts here inherits the mask, so Ctrl-C reaches only its parent."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return pool.submit(_stoppable, job, batch)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class Workers:
    """Local processes. `width` of them run at once; None is every core."""

    _crash: type[Exception] = BrokenProcessPool

    def __init__(self, width: int | None = None) -> None:
        self.width = width or usable_cores()
        self._cleanup = ExitStack()
        self._executor: Executor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _start(self) -> Executor:
        # No worker multiplies matrices, and OpenBLAS's threads spin as they start.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        context = multiprocessing.get_context("spawn")
        lifeline, held = context.Pipe(duplex=False)
        pool = ProcessPoolExecutor(self.width, context, _start_worker, (lifeline,))
        self._cleanup.callback(pool.shutdown, cancel_futures=True)
        self._cleanup.callback(lifeline.close)
        self._cleanup.callback(held.close)
        return pool

    def _submit(self, job: Callable[[list[T]], list[R]], batch: list[T]) -> Future[list[R]]:
        if self._executor:
            with suppress(BrokenProcessPool):
                return _submit_shielded(self._executor, job, batch)
        self._cleanup.close()
        self._executor = self._start()
        return _submit_shielded(self._executor, job, batch)

    def _batches(self, tasks: Iterable[T]) -> Iterator[list[T]]:
        """Small at first, so that a few files still reach every worker."""
        batch: list[T] = []
        size = 0
        for seen, task in enumerate(tasks):
            batch.append(task)
            size += task.size
            if size >= _BATCH_BYTES or len(batch) >= min(_BATCH_FILES, seen / 4 / self.width):
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def run(
        self, job: Callable[[list[T]], list[R | Failure]], tasks: Iterable[T]
    ) -> Iterator[list[tuple[T, R | Failure]]]:
        """Each batch's tasks with their results, as it ends. A job may run twice."""
        batches = self._batches(tasks)
        running: dict[Future[list[R | Failure]], list[T]] = {}
        suspects: list[T] = []
        while True:
            while (
                not suspects and len(running) < 2 * self.width and (batch := next(batches, []))
            ):
                running[self._submit(job, batch)] = batch
            if running:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    batch = running.pop(future)
                    try:
                        yield list(zip(batch, future.result(), strict=True))
                    except self._crash:
                        suspects += batch
            elif suspects:
                # Alone, so that a second crash shows which file is to blame.
                task = suspects.pop()
                try:
                    yield [(task, self._submit(job, [task]).result()[0])]
                except self._crash:
                    yield [(task, Failure(task.path, "it crashed the process that read it"))]
            else:
                return
