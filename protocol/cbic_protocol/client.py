"""The blocking client."""

import select
import threading
import time
from collections.abc import Callable
from typing import Concatenate, ParamSpec, Self

from cbic_protocol import requests
from cbic_protocol.connection import Call, Connection
from cbic_protocol.requests import Request, T
from cbic_protocol.transport import PathLike

P = ParamSpec("P")


def _blocking(build: Callable[P, Request[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(client: "Client", /, *arguments: P.args, **options: P.kwargs) -> T:
        return client._call(build(*arguments, **options))

    return requests.as_method(method, build)


class Client:
    """A connection to a daemon. Threads may share it, but then take turns.

    Args:
        endpoint: By default `CBIC_ENDPOINT`, else the user's private socket.
        timeout: Seconds for each call, waiting for the daemon to start included.
        key: For TCP, the client's .key_secret file; by default `CBIC_CLIENT_KEY`.
        server_key: For TCP, the daemon's .key file; by default `CBIC_SERVER_KEY`.

    Raises:
        Error: From every call; `code` tells the cause.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        timeout: float = 30,
        *,
        key: PathLike | None = None,
        server_key: PathLike | None = None,
    ) -> None:
        self._connection = Connection(endpoint, timeout, key, server_key)
        self._turn = threading.RLock()
        self._poller = select.poll()
        for descriptor in self._connection.descriptors:
            self._poller.register(descriptor, select.POLLIN)

    encode = _blocking(requests.encode)
    decode = _blocking(requests.decode)
    info = _blocking(requests.info)
    cluster = _blocking(requests.cluster)
    libraries = _blocking(requests.libraries)
    status = _blocking(requests.status)

    def _call(self, request: Request[T]) -> T:
        with self._turn:
            return self._wait(self._connection.submit(request))

    def _wait(self, call: Call[T]) -> T:
        connection = self._connection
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

    def close(self) -> None:
        with self._turn:
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
