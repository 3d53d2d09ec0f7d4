"""Decides which jobs are accepted, and which runs next."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from cbic_daemon.jobs import Job
from cbic_protocol import BusyError, Code

MOST_JOBS_OF_A_CLIENT = 256
LONG_JOB_SECONDS = 0.1
_BOOKKEEPING_BYTES = 4096


def _cost(job: Job) -> int:
    return job.size + _BOOKKEEPING_BYTES


@dataclass
class _Account:
    waiting: deque[Job] = field(default_factory=deque)
    running: int = 0
    held: int = 0


class Scheduler:
    """Clients take turns, and none can fill the queue.

    A job that has run for LONG_JOB_SECONDS stops counting as a busy worker,
    except to its own client. Others' jobs then start beside it, on spare threads.
    """

    def __init__(self, workers: int, capacity: int) -> None:
        self._workers, self._capacity = workers, capacity
        self._accounts: dict[bytes, _Account] = {}  # the next in turn comes first
        self.running: set[Job] = set()
        self.held = 0

    @property
    def clients(self) -> int:
        return len(self._accounts)

    def jobs(self) -> list[Job]:
        waiting = (job for account in self._accounts.values() for job in account.waiting)
        return [*self.running, *waiting]

    def jobs_of(self, client: bytes) -> list[Job]:
        account = self._accounts.get(client, _Account())
        return [*account.waiting, *(job for job in self.running if job.client == client)]

    def admit(self, job: Job) -> None:
        """A client may hold only as much as it leaves free, so newcomers find room."""
        free = self._capacity - self.held - _cost(job)
        account = self._accounts.get(job.client)
        if account is None:
            if free < 0 and self.held:
                raise BusyError(Code.BUSY, "the daemon is busy: its queue is full")
            account = self._accounts[job.client] = _Account()
        elif (
            account.held + _cost(job) > free
            or len(account.waiting) + account.running >= MOST_JOBS_OF_A_CLIENT
        ):
            raise BusyError(Code.BUSY, "the daemon is busy: this client has its share queued")
        account.waiting.append(job)
        account.held += _cost(job)
        self.held += _cost(job)

    def start_next(self, now: float, is_paused: Callable[[bytes], bool]) -> Job | None:
        if sum(now - job.started < LONG_JOB_SECONDS for job in self.running) >= self._workers:
            return None
        for client, account in self._accounts.items():
            if account.waiting and account.running < self._workers and not is_paused(client):
                self._accounts[client] = self._accounts.pop(client)
                job = account.waiting.popleft()
                job.started = now
                account.running += 1
                self.running.add(job)
                return job
        return None

    def remove(self, job: Job) -> None:
        account = self._accounts[job.client]
        if job in self.running:
            self.running.remove(job)
            account.running -= 1
        else:
            account.waiting.remove(job)
        account.held -= _cost(job)
        self.held -= _cost(job)
        if not account.held:
            del self._accounts[job.client]
