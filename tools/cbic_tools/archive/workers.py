"""Runs a job over many files, in local processes or on a Dask cluster."""

import errno
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import Protocol, Self, TypeVar

import cbic
from cbic_tools.archive.entry import Failure
from cbic_tools.errors import UsageError, explain
from cbic_tools.terminal import warn


class Task(Protocol):
    @property
    def path(self) -> str: ...
    @property
    def size(self) -> int: ...


T = TypeVar("T", bound=Task)
R = TypeVar("R")

_BATCH_FILES, _BATCH_BYTES = 128, 16 << 20
_CONNECT_SECONDS = 15


def attempt(job: Callable[[T], R], task: T) -> R | Failure:
    """One bad file does not stop the rest, but a full disk does."""
    try:
        return job(task)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
            raise
        return Failure(task.path, error.strerror or explain(error))
    except (UsageError, cbic.Error, MemoryError) as error:
        return Failure(task.path, explain(error))


def one_by_one(job: Callable[[T], R], tasks: list[T]) -> list[R | Failure]:
    return [attempt(job, task) for task in tasks]


def _start_worker(lifeline: Connection) -> None:
    def end_with_parent() -> None:
        with suppress(EOFError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


class Workers:
    """Local processes. `width` of them run at once; None is every core."""

    _crash: type[Exception] = BrokenProcessPool

    def __init__(self, width: int | None = None) -> None:
        usable = getattr(os, "sched_getaffinity", lambda _: range(os.cpu_count() or 1))
        self.width = width or len(usable(0))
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
                return self._executor.submit(job, batch)
        self._cleanup.close()
        self._executor = self._start()
        return self._executor.submit(job, batch)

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


class Cluster(Workers):
    """The workers of a Dask scheduler, which reruns the jobs of any that dies."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client, KilledWorker
        except ImportError:
            raise UsageError("--scheduler needs Dask: pip install 'cbic[dask]'") from None
        super().__init__()
        self._crash = KilledWorker
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"no Dask scheduler answers at {address}: {error}") from None
        self._cleanup.callback(self._client.close)
        self._executor = self._client.get_executor(pure=False)
        self._count_threads()
        if not self._client.nthreads():
            warn(f"the scheduler at {address} has no workers yet; waiting for one")

    def _count_threads(self) -> None:
        self.width = max(1, sum(self._client.nthreads().values()))

    def _batches(self, tasks: Iterable[T]) -> Iterator[list[T]]:
        for number, batch in enumerate(super()._batches(tasks)):
            if number % self.width == 0:  # workers come and go
                self._count_threads()
            yield batch
