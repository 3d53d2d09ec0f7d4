"""Runs the workers' jobs on a Dask cluster."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future

from cbic_tools.archive.entry import Failure
from cbic_tools.archive.workers import R, T, Workers
from cbic_tools.errors import UsageError
from cbic_tools.terminal import warn

_CONNECT_SECONDS = 15


class Cluster(Workers):
    """The workers of a Dask scheduler, which reruns the jobs of any that dies."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client, KilledWorker
        except ImportError:
            raise UsageError(
                "--scheduler needs Dask; install cbic with its dask extra"
            ) from None
        super().__init__()
        # A lost scheduler is reported once, below, without the client's tracebacks.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        self._crash = KilledWorker
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"no Dask scheduler answers at {address}: {error}") from None
        self._cleanup.callback(self._client.close)
        self._cluster: Executor = self._client.get_executor(pure=False)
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

    def _submit(self, job: Callable[[list[T]], list[R]], batch: list[T]) -> Future[list[R]]:
        if self._client.status != "running":
            raise CancelledError
        return self._cluster.submit(job, batch)

    def run(
        self, job: Callable[[list[T]], list[R | Failure]], tasks: Iterable[T]
    ) -> Iterator[list[tuple[T, R | Failure]]]:
        from distributed.comm.core import CommClosedError

        try:
            yield from super().run(job, tasks)
        except (CancelledError, CommClosedError) as error:
            raise UsageError("lost the Dask scheduler; a rerun does what is left") from error
