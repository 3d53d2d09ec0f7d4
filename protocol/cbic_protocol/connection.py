"""The client's side of the dialogue. It never waits, so any kind of client can drive it."""

import itertools
import math
import os
import random
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Any, Generic

import zmq
from zmq.utils.monitor import recv_monitor_message

from cbic_protocol import messages, transport
from cbic_protocol.errors import BusyError, Code, DeadlineError, Error
from cbic_protocol.requests import Request, T
from cbic_protocol.transport import READABLE, WRITABLE, PathLike

_FIRST_BACKOFF_SECONDS = 0.005
_LONGEST_BACKOFF_SECONDS = 0.5
_IDLE_SECONDS = 60.0
_LINGER_MILLISECONDS = 100  # lets withdrawals leave before the socket closes
_MOST_LOSSES = 3  # lest a request that kills daemons be sent to each new one

_WATCHED = (
    zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_DISCONNECTED
)

# Seeded apart from the global generator, so that clients never back off in step.
_jitter = random.SystemRandom()


@dataclass(eq=False)
class Call(Generic[T]):
    """A request, from its submission to its answer."""

    id: int
    request: Request[T]
    frames: list[messages.Bytes]
    on_answer: Callable[[], object] | None = None
    answer: messages.Values | Error | None = None
    refusal: BusyError | None = None
    backoff: float = _FIRST_BACKOFF_SECONDS
    losses: int = 0

    def result(self) -> T:
        if isinstance(self.answer, Error):
            # A copy, or the traceback would tie the request's pixels into a cycle.
            raise copy(self.answer)
        assert self.answer is not None
        return self.request.read(self.answer)


def _close(context: zmq.Context[Any], sockets: list[transport.Socket], owner: int) -> None:
    if os.getpid() == owner:  # a forked child has none of ZeroMQ's threads
        sockets[0].disable_monitor()
        for socket in sockets:
            socket.close(_LINGER_MILLISECONDS)
        context.term()


class Connection:
    """Sends calls, matches replies, backs off when told to and resends after a restart.

    Call `advance` after `submit`, `withdraw` and `tell`, when one of `descriptors` is
    readable, and after `next_retry` seconds.
    """

    def __init__(
        self,
        endpoint: str | None,
        timeout: float,
        key: PathLike | None,
        server_key: PathLike | None,
    ) -> None:
        if not 0 < timeout < math.inf:
            raise Error(Code.ARGUMENT, f"timeout is {timeout}; it must be finite and above 0")
        self.endpoint, self.timeout = transport.resolve_endpoint(endpoint), timeout
        self._ids = itertools.count(1)
        self._calls: dict[int, Call[Any]] = {}
        self._unsent: dict[int, Call[Any]] = {}
        self._retry_at: dict[int, float] = {}
        self._connected = False
        self._unauthorized = False
        self._owner = os.getpid()

        context = zmq.Context()
        self._socket = transport.new_socket(context, zmq.DEALER, self.endpoint)
        self._monitor = context.socket(zmq.PAIR)
        self._closer = weakref.finalize(
            self, _close, context, [self._socket, self._monitor], self._owner
        )
        self._monitor.rcvhwm = 0  # a full monitor would block ZeroMQ's thread
        self._socket.monitor("inproc://events", _WATCHED)
        self._monitor.connect("inproc://events")
        # Nothing is queued for a later daemon: it might be stale by then.
        self._socket.immediate = 1
        self._socket.rcvhwm = 0
        self._socket.reconnect_ivl, self._socket.reconnect_ivl_max = 20, 250
        if transport.is_tcp(self.endpoint):
            self._use_keys(key, server_key)
        try:
            self._socket.connect(self.endpoint)
        except zmq.ZMQError as error:
            raise Error(Code.ARGUMENT, f"cannot connect to {self.endpoint}: {error}") from None
        self.descriptors: list[int] = [self._socket.fileno(), self._monitor.fileno()]

    def _use_keys(self, key: PathLike | None, server_key: PathLike | None) -> None:
        key = key or os.environ.get("CBIC_CLIENT_KEY")
        server_key = server_key or os.environ.get("CBIC_SERVER_KEY")
        if not key or not server_key:
            raise Error(
                Code.UNAUTHORIZED,
                "TCP needs the client's secret key and the daemon's public key: pass `key` "
                "and `server_key`, or set CBIC_CLIENT_KEY and CBIC_SERVER_KEY",
            )
        transport.use_key_pair(self._socket, key)
        self._socket.curve_serverkey = transport.load_public_key(server_key)

    def submit(self, request: Request[T], *, timed: bool = True) -> Call[T]:
        """Queue a request. Unless `timed`, the daemon works on it until it is withdrawn."""
        if not self._closer.alive:
            raise Error(Code.DISCONNECTED, "the client is closed")
        self.check_owner()
        if self._unauthorized:  # ZeroMQ does not try again by itself
            self._unauthorized = False
            self._socket.disconnect(self.endpoint)
            self._socket.connect(self.endpoint)
        header, payload = messages.pack_values(request.values)
        number, timeout = next(self._ids), self.timeout if timed else None
        header |= {"id": number, "op": request.operation, "timeout": timeout}
        call = Call(number, request, [messages.pack_header(header), *payload])
        self._calls[call.id] = self._unsent[call.id] = call
        return call

    def withdraw(self, call: Call[Any]) -> None:
        """Stop caring for a call; a late reply to it is dropped."""
        with_daemon = self._is_with_daemon(call)
        self._forget(call)
        if with_daemon:
            self.tell("withdraw", {"request": call.id})

    def tell(self, operation: str, values: messages.Values) -> None:
        """Send a request that only saves the daemon work, if it can go now."""
        if self._is_usable():
            header = {"id": next(self._ids), "op": operation, "values": values}
            self._try_send([messages.pack_header(header)])

    def is_inherited(self) -> bool:
        return os.getpid() != self._owner

    def check_owner(self) -> None:
        if self.is_inherited():
            raise Error(Code.DISCONNECTED, "a client cannot cross a fork; make a new one")

    def is_idle(self) -> bool:
        return not self._calls

    def overdue(self, call: Call[Any]) -> Error:
        """Why a call has no answer yet."""
        if not self._connected:
            cause = f"no daemon at {self.endpoint}"
            if transport.is_tcp(self.endpoint):
                cause += " with that public key"
            return DeadlineError(Code.DEADLINE, f"{cause} after {self.timeout:g} s")
        if call.refusal and not self._is_with_daemon(call):
            return copy(call.refusal)
        return DeadlineError(
            Code.DEADLINE, f"no reply from {self.endpoint} within {self.timeout:g} s"
        )

    def next_retry(self) -> float:
        if not self._retry_at:
            return _IDLE_SECONDS
        return max(min(self._retry_at.values()) - time.monotonic(), 0)

    def advance(self) -> None:
        """Do all that can be done without waiting."""
        if not self._is_usable():
            return
        while transport.readiness(self._monitor) & READABLE:
            self._note(recv_monitor_message(self._monitor)["event"])
        for number, due in list(self._retry_at.items()):
            if due <= time.monotonic():
                del self._retry_at[number]
                self._unsent[number] = self._calls[number]
        while True:
            ready = transport.readiness(self._socket)
            if ready & READABLE:
                self._accept(transport.receive(self._socket))
            elif ready & WRITABLE and self._unsent and self._connected:
                self._send_next()
            else:
                return

    def close(self) -> None:
        for call in list(self._calls.values()):
            self.withdraw(call)
            self._answer(call, Error(Code.DISCONNECTED, "the client was closed"))
        self._closer()

    def _is_usable(self) -> bool:
        return self._closer.alive and not self.is_inherited()

    def _is_with_daemon(self, call: Call[Any]) -> bool:
        number = call.id
        return number in self._calls and not (
            number in self._unsent or number in self._retry_at
        )

    def _forget(self, call: Call[Any]) -> None:
        for calls in (self._calls, self._unsent, self._retry_at):
            calls.pop(call.id, None)

    def _answer(self, call: Call[Any], answer: messages.Values | Error) -> None:
        self._forget(call)
        call.answer = answer
        if call.on_answer:
            call.on_answer()

    def _try_send(self, frames: list[messages.Bytes]) -> bool:
        try:
            transport.send(self._socket, frames)
        except BaseException as failure:  # Ctrl-C too
            # A message left unfinished would swallow the next. With frames to spare, the
            # daemon refuses it.
            if len(frames) > 1:
                with suppress(zmq.Again):
                    transport.send(self._socket, [b""] * len(frames))
            if not isinstance(failure, zmq.Again):
                raise
            return False
        return True

    def _send_next(self) -> None:
        call = next(iter(self._unsent.values()))
        if self._try_send(call.frames):
            del self._unsent[call.id]

    def _accept(self, frames: list[memoryview]) -> None:
        try:
            header = messages.unpack_header(frames[0], messages.MAX_REPLY_HEADER_BYTES)
        except Error as fault:  # it may have been the reply to any of them
            for lost in list(filter(self._is_with_daemon, self._calls.values())):
                self._answer(lost, Error(fault.code, f"a reply cannot be read: {fault}"))
            return
        number = header.get("id")
        if type(number) is not int or number not in self._calls:
            return
        call, answer = self._calls[number], messages.unpack_reply(header, frames[1:])
        if not isinstance(answer, BusyError):
            self._answer(call, answer)
        elif self._is_with_daemon(call):
            self._retry_at[call.id] = time.monotonic() + call.backoff * _jitter.uniform(0.5, 1)
            call.refusal = answer
            call.backoff = min(2 * call.backoff, _LONGEST_BACKOFF_SECONDS)

    def _note(self, event: int) -> None:
        self._connected = event == zmq.EVENT_HANDSHAKE_SUCCEEDED
        for call in list(self._calls.values()):
            if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
                cause = f"the daemon at {self.endpoint} does not allow this client's key"
                self._answer(call, Error(Code.UNAUTHORIZED, cause))
            elif event == zmq.EVENT_DISCONNECTED and self._is_with_daemon(call):
                call.losses += 1
                self._unsent[call.id] = call
                if call.losses == _MOST_LOSSES:
                    cause = f"the daemon went away {call.losses} times during this request"
                    self._answer(call, Error(Code.DISCONNECTED, cause))
        self._unauthorized |= event == zmq.EVENT_HANDSHAKE_FAILED_AUTH
