"""Takes requests off the socket, and sees that each is answered once."""

import logging
import os
import time
from collections.abc import Callable

import zmq

import cbic
from cbic_daemon.channels import Channels
from cbic_daemon.jobs import Job, Operation
from cbic_daemon.libraries import Libraries
from cbic_daemon.metrics import Metrics
from cbic_daemon.operations import Operations
from cbic_daemon.outbox import Outbox
from cbic_daemon.parsing import parse_request
from cbic_daemon.replies import Reply, carry_out, refuse, report_failure
from cbic_daemon.scheduler import Scheduler
from cbic_daemon.settings import Settings
from cbic_daemon.streaming import Streaming
from cbic_protocol import Code, Error, messages, transport
from cbic_protocol.messages import Values

log = logging.getLogger(__name__)

_BURST = 64  # requests taken at once, so that a flood cannot hold the lock
_LEAST_KEPT_SECONDS = 10  # for a reply whose deadline has passed
_IDLE_WHILE_STOPPING = 2.0  # seconds; an abandoned stream must not delay the exit
_STOPPING_SECONDS = 0.5  # for a worker to heed a cancellation
_ROUTINE = (Code.BUSY, Code.STOPPING, Code.WITHDRAWN)
_LIMITS = (
    "max_message",
    "max_queue",
    "max_unread",
    "max_seconds",
    "max_streams",
    "idle_seconds",
    "grace_seconds",
)


class Dispatcher:
    """All the state that threads share. The caller holds one lock around every method."""

    def __init__(
        self, socket: transport.Socket, settings: Settings, libraries: Libraries
    ) -> None:
        self._socket, self._settings = socket, settings
        self._scheduler = Scheduler(settings.workers, settings.max_queue)
        self._outbox = Outbox(socket, settings.max_unread, self._forget)
        self._metrics = Metrics()
        self._grace_ends: float | None = None
        self._channels = Channels(settings.max_streams, settings.max_queue)
        streams = Streaming(libraries, self._channels, settings.max_message)
        work = Operations(libraries, settings.max_message)
        queued: list[Callable[..., Values]] = [
            work.encode,
            work.decode,
            work.info,
            work.cluster,
            work.libraries,
            streams.encode_rows,
            streams.decode_rows,
            streams.encode_frames,
            streams.decode_frames,
        ]
        self._at_once = [
            Operation(self.status),
            Operation(self.withdraw),
            Operation(self.close),
        ]
        self._operations = {o.name: o for o in (*map(Operation, queued), *self._at_once)}

    def exchange(self) -> bool:
        """Send and receive without waiting. True if more requests are ready."""
        self._outbox.flush()
        for _ in range(_BURST):
            if not transport.readiness(self._socket) & transport.READABLE:
                return False
            client, *frames = transport.receive(self._socket)
            self._accept(bytes(client), frames)
        return True

    def start_next(self) -> Job | None:
        return self._scheduler.start_next(time.monotonic(), self._outbox.is_full)

    def finish(self, job: Job, reply: Reply) -> None:
        self._scheduler.remove(job)
        if not job.is_answered:
            self._answer(job, reply)

    def expire(self) -> None:
        now = time.monotonic()
        stopping = self._grace_ends is not None
        for job in self._scheduler.jobs():
            if job.verdict:
                # The client need not wait for a step that cannot be cancelled.
                if now > job.stopped + _STOPPING_SECONDS and not job.is_answered:
                    self._answer(job, refuse(job, job.verdict))
            elif job.deadline < now:
                seconds = job.deadline - job.arrived
                self._stop(job, Error(Code.DEADLINE, f"not done within {seconds:.3g} s"))
            elif stopping and not self._in_grace():
                self._stop(job, Error(Code.STOPPING, "the daemon was stopped"))
        self._outbox.expire(now)
        self._channels.expire(_IDLE_WHILE_STOPPING if stopping else self._settings.idle_seconds)

    def begin_stopping(self, grace_ends: float) -> None:
        if self._grace_ends is None:
            log.info("stopping")
        self._grace_ends = grace_ends

    def is_drained(self) -> bool:
        if self._grace_ends is None or not all(j.is_answered for j in self._scheduler.jobs()):
            return False
        return not (self._in_grace() and (self._outbox.held or self._channels))

    def _in_grace(self) -> bool:
        assert self._grace_ends is not None
        return time.monotonic() < self._grace_ends

    def status(self, job: Job) -> Values:
        return {
            "versions": {
                "cbic": cbic.__version__,
                "protocol": messages.VERSION,
                "zeromq": zmq.zmq_version(),
            },
            "pid": os.getpid(),
            "stopping": self._grace_ends is not None,
            "workers": self._settings.workers,
            "efforts": cbic.EFFORTS,
            "operations": {name: o.arguments for name, o in self._operations.items()},
            "limits": {name: getattr(self._settings, name) for name in _LIMITS},
            "queue": {
                "waiting": len(self._scheduler.jobs()) - len(self._scheduler.running),
                "running": len(self._scheduler.running),
                "clients": self._scheduler.clients,
                "bytes": self._scheduler.held,
                "unread_bytes": self._outbox.held,
            },
            "streams": {"open": len(self._channels), "bytes": self._channels.held},
            "undelivered": self._outbox.undelivered,
            **self._metrics.report(),
        }

    def withdraw(self, job: Job, *, request: int) -> Values:
        for other in self._scheduler.jobs_of(job.client):
            if other.id == request:
                self._stop(other, Error(Code.WITHDRAWN, "the client withdrew the request"))
        return {}

    def close(self, job: Job, *, channel: str) -> Values:
        self._channels.close(channel)
        return {}

    def _accept(self, client: bytes, frames: list[memoryview]) -> None:
        now = time.monotonic()
        job = Job(client, now, sum(map(len, frames)), now + self._settings.max_seconds)
        self._metrics.received += 1
        self._metrics.bytes_in += job.size
        try:
            operation = parse_request(job, frames, self._operations, self._settings)
            if operation not in self._at_once:
                self._admit(job)
                return
            reply = carry_out(job, self._settings.max_message)
        except Exception as failure:
            reply = report_failure(job, failure)
        self._answer(job, reply)

    def _admit(self, job: Job) -> None:
        if self._grace_ends is not None and not (
            job.values.get("channel") in self._channels and self._in_grace()
        ):
            raise Error(Code.STOPPING, "the daemon is stopping")
        if self._outbox.is_full(job.client):
            raise Error(Code.BUSY, "the daemon is busy: this client has replies to read")
        self._scheduler.admit(job)

    def _stop(self, job: Job, verdict: Error) -> None:
        if job in self._scheduler.running:
            job.stop(verdict)
        elif not job.verdict:
            job.stop(verdict)
            self.finish(job, refuse(job, verdict))

    def _forget(self, client: bytes) -> None:
        """Spend no more on a client that has gone."""
        for job in self._scheduler.jobs_of(client):
            if job not in self._scheduler.running:
                self._scheduler.remove(job)
                self._metrics.count_error(Code.WITHDRAWN)
            job.stop(Error(Code.WITHDRAWN, "the client has gone"))

    def _answer(self, job: Job, reply: Reply) -> None:
        now, job.is_answered = time.monotonic(), True
        name = job.operation.name if job.operation else "request"
        about = job.client.hex(), name, job.id
        if reply.error:
            self._metrics.count_error(reply.error.code)
            level = logging.DEBUG if reply.error.code in _ROUTINE else logging.WARNING
            log.log(
                level, "client %s: %s %s: error %d: %s", *about, reply.error.code, reply.error
            )
        else:
            self._metrics.count_success(name, now - job.arrived)
            log.debug("client %s: %s %s: %.3f ms", *about, 1000 * (now - job.arrived))
        self._metrics.bytes_out += sum(map(len, reply.frames))
        self._outbox.post(
            job.client, reply.frames, max(job.deadline, now + _LEAST_KEPT_SECONDS)
        )
