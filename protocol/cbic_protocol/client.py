"""The blocking client."""

import select
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Concatenate, ParamSpec, Self

from cbic_protocol import requests
from cbic_protocol.base import BaseClient, checked_window, window_for
from cbic_protocol.connection import Call
from cbic_protocol.messages import Array, Values
from cbic_protocol.requests import Request, T

P = ParamSpec("P")


def _blocking(build: Callable[P, Request[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(client: "Client", /, *arguments: P.args, **options: P.kwargs) -> T:
        return client._call(build(*arguments, **options))

    return requests.as_method(method, build)


class Client(BaseClient[bytes, list[Array], Array]):
    """A connection to a daemon. Threads may share it, but then take turns.

    Raises:
        Error: From any call; `code` tells the cause.
    """

    encode = _blocking(requests.encode)
    decode = _blocking(requests.decode)
    info = _blocking(requests.info)
    cluster = _blocking(requests.cluster)
    libraries = _blocking(requests.libraries)
    status = _blocking(requests.status)

    def map(
        self, operation: str, items: Iterable[Any], *, window: int | None = None, **options: Any
    ) -> Generator[Any, None, None]:
        """The results of "encode", "decode", "info" or "cluster" on each item, in order.

        At most `window` items are under way; by default, enough to keep every
        worker busy. Each result has the whole timeout. A failure is raised in
        its turn, and ends the iteration.
        """
        window = window_for(self.status()) if window is None else checked_window(window)
        calls: deque[Call[Any]] = deque()
        try:
            for item in items:
                with self._turn:
                    calls.append(self._submit_item(operation, item, options))
                    self._connection.advance()
                while calls and (len(calls) == window or calls[0].answer is not None):
                    yield self._wait(calls.popleft())
            while calls:
                yield self._wait(calls.popleft())
        finally:
            with self._turn:
                for call in calls:
                    self._connection.withdraw(call)

    def close(self) -> None:
        with self._turn:
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _prepare(self) -> None:
        self._lock = threading.RLock()
        self._poller = select.poll()
        for descriptor in self._connection.descriptors:
            self._poller.register(descriptor, select.POLLIN)

    @property
    def _turn(self) -> AbstractContextManager[object]:
        # After a fork, the lock may belong to a thread that is not there.
        return nullcontext() if self._connection.is_inherited() else self._lock

    def _call(self, request: Request[T]) -> T:
        with self._turn:
            return self._wait(self._connection.submit(request))

    def _tell(self, operation: str, values: Values) -> None:
        with self._turn:
            self._connection.tell(operation, values)

    def _wait(self, call: Call[T]) -> T:
        connection = self._connection
        connection.check_owner()
        with self._turn:
            deadline = time.monotonic() + connection.timeout
            try:
                connection.advance()
                while call.answer is None:
                    left = deadline - time.monotonic()
                    if left <= 0:
                        raise connection.overdue(call)
                    self._poller.poll(1000 * min(left, connection.next_retry()))
                    connection.advance()
            except BaseException:
                connection.withdraw(call)
                raise
        return call.result()
