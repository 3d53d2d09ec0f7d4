"""The asyncio client."""

import asyncio
from collections import deque
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Callable,
    Coroutine,
    Iterable,
)
from typing import Any, Concatenate, ParamSpec, Self

from cbic_protocol import requests
from cbic_protocol.base import BaseClient, checked_window, window_for
from cbic_protocol.connection import Call
from cbic_protocol.messages import Array, Values
from cbic_protocol.requests import Request, T

P = ParamSpec("P")
Later = Coroutine[Any, Any, T]


def _awaited(
    build: Callable[P, Request[T]],
) -> Callable[Concatenate["AsyncClient", P], Later[T]]:
    def method(client: "AsyncClient", /, *arguments: P.args, **options: P.kwargs) -> Later[T]:
        return client._call(build(*arguments, **options))

    return requests.as_method(method, build)


async def _each(items: Iterable[T] | AsyncIterable[T]) -> AsyncIterator[T]:
    if isinstance(items, AsyncIterable):
        async for item in items:
            yield item
    else:
        for item in items:
            yield item


class AsyncClient(BaseClient[Later[bytes], Later[list[Array]], Later[Array]]):
    """`Client`, with methods to await. The tasks of one event loop may share it.

    Cancelling a task withdraws its request.
    """

    encode = _awaited(requests.encode)
    decode = _awaited(requests.decode)
    info = _awaited(requests.info)
    cluster = _awaited(requests.cluster)
    libraries = _awaited(requests.libraries)
    status = _awaited(requests.status)

    async def map(
        self,
        operation: str,
        items: Iterable[Any] | AsyncIterable[Any],
        *,
        window: int | None = None,
        **options: Any,
    ) -> AsyncGenerator[Any, None]:
        """As `Client.map`, for `async for`."""
        window = window_for(await self.status()) if window is None else checked_window(window)
        calls: deque[Call[Any]] = deque()
        try:
            async for item in _each(items):
                calls.append(self._submit_item(operation, item, options))
                self._advance()
                while calls and (len(calls) == window or calls[0].answer is not None):
                    yield await self._wait(calls.popleft())
            while calls:
                yield await self._wait(calls.popleft())
        finally:
            for call in calls:
                self._connection.withdraw(call)
            self._advance()

    def close(self) -> None:
        self._watch(None)
        self._connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def _prepare(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._timer: asyncio.TimerHandle | None = None

    def _watch(self, loop: asyncio.AbstractEventLoop | None) -> None:
        if loop is self._loop:
            return
        for descriptor in self._connection.descriptors:
            if self._loop:
                self._loop.remove_reader(descriptor)
            if loop:
                loop.add_reader(descriptor, self._advance)
        self._loop = loop

    def _advance(self) -> None:
        self._connection.advance()
        if self._timer:
            self._timer.cancel()
        # An idle client leaves nothing in the loop, which would keep it alive.
        self._watch(None if self._connection.is_idle() else asyncio.get_running_loop())
        if self._loop:
            self._timer = self._loop.call_later(self._connection.next_retry(), self._advance)

    def _call(self, request: Request[T]) -> Later[T]:
        # The caller's buffers may change before a task gets round to this.
        return self._submit_and_wait(request.detached())

    async def _submit_and_wait(self, request: Request[T]) -> T:
        return await self._wait(self._connection.submit(request))

    def _tell(self, operation: str, values: Values) -> None:
        self._connection.tell(operation, values)
        self._advance()

    async def _wait(self, call: Call[T]) -> T:
        answered = asyncio.Event()
        call.on_answer = answered.set
        self._advance()
        try:
            async with asyncio.timeout(self._connection.timeout):
                if call.answer is None:
                    await answered.wait()
        except TimeoutError:
            self._advance()  # a stalled loop may have a reply waiting
            if call.answer is None:
                raise self._connection.overdue(call) from None
        finally:
            if call.answer is None:
                self._connection.withdraw(call)
                self._advance()
        return call.result()
