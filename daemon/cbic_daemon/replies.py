"""Carries out a job, and turns any outcome into a reply."""

import logging
from dataclasses import dataclass

import cbic
from cbic_daemon.jobs import Job
from cbic_protocol import Code, Error, messages

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reply:
    frames: list[messages.Bytes]
    error: Error | None = None


def _packed(header: messages.Header) -> bytes:
    return messages.pack_header(header, messages.MAX_REPLY_HEADER_BYTES)


def refuse(job: Job, error: Error) -> Reply:
    # A file's name may hold bytes that msgpack's strings cannot.
    text = str(error).encode(errors="replace").decode()
    header = {"id": job.id, "error": {"code": int(error.code), "message": text}}
    return Reply([_packed(header)], error)


def _explain(failure: BaseException) -> Error:
    if isinstance(failure, Error | cbic.Error):
        return Error(failure.code, str(failure))
    if isinstance(failure, MemoryError):
        return Error(Code.MEMORY, "the daemon is out of memory")
    log.error("a request failed unexpectedly", exc_info=failure)
    return Error(Code.INTERNAL, f"the daemon failed: {type(failure).__name__}: {failure}")


def report_failure(job: Job, failure: BaseException) -> Reply:
    reply = refuse(job, job.verdict or _explain(failure))
    # A traceback can form a cycle, which would keep the pixels until the next collection.
    link: BaseException | None = failure
    while link:
        link.__traceback__, link = None, link.__context__
    return reply


def carry_out(job: Job, max_message: int) -> Reply:
    assert job.operation
    try:
        header, payload = messages.pack_values(job.operation.run(job), max_message)
        return Reply([_packed(header | {"id": job.id}), *payload])
    except BaseException as failure:  # even SystemExit must not cost a worker
        return report_failure(job, failure)
