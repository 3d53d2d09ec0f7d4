"""Reads a request from a peer that may have sent anything."""

from collections.abc import Mapping, Sequence

from cbic_daemon.jobs import Job, Operation, check_known
from cbic_daemon.settings import Settings
from cbic_protocol import Code, Error, messages
from cbic_protocol.messages import brief

_HEADER_FIELDS = ("version", "id", "op", "timeout", "values", "parts")
_PART_FIELDS = ("name", "dtype", "shape")


def parse_request(
    job: Job,
    frames: Sequence[memoryview],
    operations: Mapping[str, Operation],
    settings: Settings,
) -> Operation:
    """Fill in `job`; its id comes first, so that even a refusal can carry it."""
    header = messages.unpack_header(frames[0])
    number, name, timeout = header.get("id"), header.get("op"), header.get("timeout")
    if type(number) is int:
        job.id = number
    messages.check_version(header)
    if job.id is None:
        raise Error(Code.MALFORMED, f"the request's `id` is {brief(number)}, not an integer")
    if not isinstance(name, str) or name not in operations:
        raise Error(
            Code.UNKNOWN_OPERATION,
            f"operation {brief(name)} is not one of {', '.join(operations)}",
        )
    job.operation = operations[name]
    check_known("the header", header, _HEADER_FIELDS)
    if timeout is not None:
        if type(timeout) not in (int, float) or not timeout >= 0:
            raise Error(
                Code.MALFORMED, f"`timeout` is {brief(timeout)}, not a number of seconds"
            )
        job.deadline = min(job.deadline, job.arrived + timeout)
    messages.check_size("the request", job.size - len(frames[0]), settings.max_message)
    for part in messages.field(header, "parts", list, []):
        if isinstance(part, dict):
            check_known("a part", part, _PART_FIELDS)
    job.values = job.operation.check(messages.unpack_values(header, frames[1:]))
    return job.operation
