"""Holds replies for clients that are slow to read them."""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import zmq

from cbic_protocol import transport
from cbic_protocol.messages import Bytes

log = logging.getLogger(__name__)

MOST_REPLIES = 1 << 14
_BOOKKEEPING_BYTES = 1024


@dataclass(frozen=True)
class _Reply:
    frames: list[Bytes]
    expires: float

    @property
    def cost(self) -> int:
        return _BOOKKEEPING_BYTES + sum(map(len, self.frames))


@dataclass
class _Backlog:
    replies: deque[_Reply] = field(default_factory=deque)
    held: int = 0


class Outbox:
    """A ROUTER socket would drop these silently, or block every client for one."""

    def __init__(
        self, socket: transport.Socket, limit: int, on_gone: Callable[[bytes], None]
    ) -> None:
        self._socket, self._limit, self._on_gone = socket, limit, on_gone
        self._backlogs: dict[bytes, _Backlog] = {}
        self.undelivered = 0

    @property
    def held(self) -> int:
        return sum(backlog.held for backlog in self._backlogs.values())

    def is_full(self, client: bytes) -> bool:
        return client in self._backlogs and self._backlogs[client].held >= self._limit

    def post(self, client: bytes, frames: list[Bytes], expires: float) -> None:
        backlog = self._backlogs.setdefault(client, _Backlog())
        if len(backlog.replies) >= MOST_REPLIES:
            self.undelivered += 1
            return
        reply = _Reply(frames, expires)
        backlog.replies.append(reply)
        backlog.held += reply.cost
        self._flush(client, backlog)

    def flush(self) -> None:
        for client, backlog in list(self._backlogs.items()):
            self._flush(client, backlog)

    def expire(self, now: float) -> None:
        for client, backlog in self._backlogs.items():
            if backlog.replies and backlog.replies[0].expires < now:
                log.warning("client %s reads too slowly; dropping late replies", client.hex())
            while backlog.replies and backlog.replies[0].expires < now:
                backlog.held -= backlog.replies.popleft().cost
                self.undelivered += 1

    def _flush(self, client: bytes, backlog: _Backlog) -> None:
        try:
            while backlog.replies:
                transport.send(self._socket, [client, *backlog.replies[0].frames])
                backlog.held -= backlog.replies.popleft().cost
        except zmq.Again:
            return
        except zmq.ZMQError as error:
            if error.errno != zmq.EHOSTUNREACH:
                raise
            self.undelivered += len(backlog.replies)
            self._on_gone(client)
        del self._backlogs[client]
