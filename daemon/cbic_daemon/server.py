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
        self._stop_requests = 0

    def stop(self) -> None:
        """Finish the accepted work, then return from `run`; if called twice, cancel it.

        It is safe in a signal handler, and from any thread.
        """
        self._stop_requests += 1

    def run(self) -> None:
        settings = self._settings
        libraries = Libraries(settings.libraries, settings.store)
        with listen(settings) as socket:
            libraries.named()
            self._dispatcher = Dispatcher(socket, settings, libraries)
            # The spare threads run beside long jobs; see Scheduler.
            inboxes = [Inbox() for _ in range(2 * settings.workers + 2)]
            threads = [threading.Thread(target=self._work, args=[i]) for i in inboxes]
            self._idle += inboxes
            endpoint = socket.getsockopt_string(zmq.LAST_ENDPOINT)
            try:
                for thread in threads:
                    thread.start()
                log.info("serving %s with %d workers", endpoint, settings.workers)
                self._watch(socket.fileno())
            finally:
                with self._lock:
                    self._idle.clear()
                    self._dispatcher.begin_stopping()
                    self._dispatcher.abort()
                for inbox in inboxes:
                    inbox.put(None)
                for thread in filter(threading.Thread.is_alive, threads):
                    thread.join()
        log.info("stopped")

    def _watch(self, descriptor: int) -> None:
        poller = select.poll()
        poller.register(descriptor, select.POLLIN)
        next_tick = 0.0
        while self._stop_requests < 2:
            with self._lock:
                if time.monotonic() >= next_tick:
                    next_tick = time.monotonic() + _TICK_SECONDS
                    if self._stop_requests:
                        self._dispatcher.begin_stopping()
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
                self._dispatcher.finish(job, reply)
                self._idle.append(inbox)
                self._dispatch()
            del job, reply  # or an idle thread would keep their pixels
