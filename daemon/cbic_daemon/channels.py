"""The state that the daemon keeps between the requests of one stream."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import cbic
from cbic_daemon.jobs import Job
from cbic_protocol import Code, Error
from cbic_protocol.messages import brief

log = logging.getLogger(__name__)

Coder = TypeVar("Coder")

_LONGEST_NAME = 64


@dataclass
class Channel(Generic[Coder]):
    operation: object
    coder: Coder
    cancel: cbic.Cancel
    sequence: int = 0
    """That of the request that should come next."""
    held: int = 0
    """The most bytes that the coder has had to keep."""
    pending: int = 0
    """Bytes given to the coder since it last gave anything back."""
    block_rows: int = 1
    idle_since: float | None = None
    """None while a worker has it."""
    ended: bool = False


class Channels:
    """Open channels, by the name that their client chose. Threads may share it."""

    def __init__(self, most: int, capacity: int) -> None:
        self._most, self._capacity = most, capacity
        self._open: dict[str, Channel[Any]] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._open)

    def __contains__(self, name: object) -> bool:
        return name in self._open

    @property
    def held(self) -> int:
        return sum(channel.held for channel in list(self._open.values()))

    @contextmanager
    def use(
        self, job: Job, name: str, make: Callable[[cbic.Cancel], Coder] | None
    ) -> Iterator[Channel[Coder]]:
        """The channel, for this job alone. If there is none, `make` opens it."""
        channel, is_new = self._take(job, name, make)
        try:
            job.adopt(channel.cancel)
            yield channel
        except BaseException:
            channel.ended |= is_new
            raise
        finally:
            with self._lock:
                channel.idle_since = time.monotonic()
                # A coder whose cancel is set can do no more.
                if channel.ended or channel.cancel.is_set():
                    del self._open[name]

    def reserve(self, channel: Channel[Any], size: int) -> None:
        """Let a channel keep `size` bytes."""
        if size > channel.held:
            with self._lock:
                others = self.held - channel.held
                if others and others + size > self._capacity:
                    raise Error(Code.BUSY, "the daemon is busy: open streams fill its memory")
                channel.held = size

    def close(self, name: str) -> None:
        with self._lock:
            if channel := self._open.get(name):
                channel.ended = True
                if channel.idle_since is not None:
                    del self._open[name]

    def expire(self, idle_seconds: float) -> None:
        now = time.monotonic()
        with self._lock:
            for name, channel in list(self._open.items()):
                if channel.idle_since is not None and now - channel.idle_since > idle_seconds:
                    del self._open[name]
                    log.info("closed a stream that was idle for %g s", idle_seconds)

    def _take(
        self, job: Job, name: str, make: Callable[[cbic.Cancel], Coder] | None
    ) -> tuple[Channel[Coder], bool]:
        if len(name) > _LONGEST_NAME:
            raise Error(
                Code.ARGUMENT, f"a channel's name has at most {_LONGEST_NAME} characters"
            )
        fresh = None
        if make and name not in self._open:  # unlocked, as it may have a library to copy
            cancel = cbic.Cancel()
            fresh = Channel(job.operation, make(cancel), cancel, idle_since=0)
        with self._lock:
            channel = self._open.get(name, fresh)
            if channel is None:
                raise Error(
                    Code.UNKNOWN_CHANNEL,
                    "the stream is not open: it has ended or expired, or the daemon restarted",
                )
            if channel.operation is not job.operation:
                raise Error(
                    Code.ARGUMENT, f"channel {brief(name)} is open for another operation"
                )
            if channel.idle_since is None:
                raise Error(Code.BUSY, "the stream is busy with an earlier request")
            if channel is fresh and len(self._open) >= self._most:
                raise Error(Code.BUSY, f"the daemon is busy: {self._most} streams are open")
            channel.idle_since = None
            self._open[name] = channel
        return channel, channel is fresh
