"""The daemon's threads."""

import logging
import select
import threading
import time
from queue import SimpleQueue

import zmq

from cbic_daemon.dispatcher import Dispatcher
from cbic_daemon.jobs import Job
from cbic_daemon.libraries import Libraries
from cbic_daemon.listener import listen
from cbic_daemon.replies import carry_out
from cbic_daemon.settings import Settings
from cbic_protocol import Code, Error
from cbic_protocol.messages import MAX_PAYLOAD_BYTES

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.02
_LEAST_LINGER_SECONDS, _MOST_LINGER_SECONDS = 0.2, 5

Inbox = SimpleQueue[Job | None]


class Server:
    """One thread waits on the socket, and the others carry out jobs.

    A worker sends its own reply and takes its next job without waking anyone.
    ZeroMQ allows this, as one lock guards every use of the socket.
    """

    def __init__(self, settings: Settings) -> None:
        if settings.max_message > MAX_PAYLOAD_BYTES:
            raise Error(Code.ARGUMENT, "--max-message is above the protocol's limit, 1GiB")
        self._settings = settings
        self._lock = threading.Lock()
        self._idle: list[Inbox] = []  # a stack: the last thread used has the warmest cache
        self._grace_ends: float | None = None
        self._is_serving = False

    def stop(self, *, at_once: bool = False) -> None:
        """Make `run` return, once the accepted work is done or its grace has run out.

        A second call ends the grace. It is safe in a signal handler, and from any thread.
        """
        is_patient = self._grace_ends is None and not at_once
        self._grace_ends = time.monotonic() + is_patient * self._settings.grace_seconds

    def run(self) -> None:
        """A worker in a step that cannot be cancelled may outlive this call."""
        settings = self._settings
        libraries = Libraries(settings.libraries, settings.store)
        with listen(settings) as socket:
            libraries.named()
            self._dispatcher = Dispatcher(socket, settings, libraries)
            # The spare threads run beside long jobs; see Scheduler.
            inboxes = [Inbox() for _ in range(2 * settings.workers + 2)]
            self._idle += inboxes
            self._is_serving = True
            endpoint = socket.getsockopt_string(zmq.LAST_ENDPOINT)
            try:
                for inbox in inboxes:
                    threading.Thread(target=self._work, args=[inbox], daemon=True).start()
                log.info("serving %s with %d workers", endpoint, settings.workers)
                self._watch(socket.fileno())
            finally:
                with self._lock:
                    self._is_serving = False
                for inbox in inboxes:
                    inbox.put(None)
            # What is left of the grace is for the replies that ZeroMQ still holds.
            assert self._grace_ends is not None
            left = max(self._grace_ends - time.monotonic(), _LEAST_LINGER_SECONDS)
            socket.linger = round(1000 * min(left, _MOST_LINGER_SECONDS))
        log.info("stopped")

    def _watch(self, descriptor: int) -> None:
        poller = select.poll()
        poller.register(descriptor, select.POLLIN)
        next_tick = 0.0
        while True:
            with self._lock:
                if time.monotonic() >= next_tick:
                    next_tick = time.monotonic() + _TICK_SECONDS
                    if self._grace_ends is not None:
                        self._dispatcher.begin_stopping(self._grace_ends)
                    self._dispatcher.expire()
                    if self._dispatcher.is_drained():
                        return
                more = self._dispatch()
            poller.poll(0 if more else 1000 * _TICK_SECONDS)

    def _dispatch(self) -> bool:
        more = self._dispatcher.exchange()
        while self._idle and (job := self._dispatcher.start_next()):
            self._idle.pop().put(job)
        return more

    def _work(self, inbox: Inbox) -> None:
        while job := inbox.get():
            reply = carry_out(job, self._settings.max_message)
            with self._lock:
                if not self._is_serving:
                    return
                self._dispatcher.finish(job, reply)
                self._idle.append(inbox)
                self._dispatch()
            del job, reply  # or an idle thread would keep their pixels
