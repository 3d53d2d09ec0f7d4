"""Keeps a job within its memory and its time."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import cbic

MAX_WORKING_BYTES = 4 << 30
MAX_STEP_MULTIPLIES = 3e10

_cancel: ContextVar[cbic.Cancel | None] = ContextVar("cancel", default=None)


def check_memory(job: str, size: float) -> None:
    """Refuse a job before it allocates `size` bytes, if that is past the limit."""
    if size > MAX_WORKING_BYTES:
        raise ValueError(
            f"{job} would need {size / 2**30:,.1f} GiB of memory; "
            f"the limit is {MAX_WORKING_BYTES >> 30} GiB"
        )


def check_step(job: str, rows: int, columns: int) -> None:
    """Refuse to decompose or square so large a matrix in a job that must stop on request."""
    multiplies = rows * columns * min(rows, columns)
    if _cancel.get() is not None and multiplies > MAX_STEP_MULTIPLIES:
        raise ValueError(
            f"{job} of {rows:,} points in {columns:,} dimensions has a step too long to "
            "cancel; use fewer of either, or fit the estimator in your own process"
        )


@contextmanager
def cancellable(cancel: cbic.Cancel | None) -> Iterator[None]:
    """Within this, `checkpoint` raises on this thread once `cancel` is set."""
    token = _cancel.set(cancel)
    try:
        yield
    finally:
        _cancel.reset(token)


def checkpoint() -> None:
    """Every long loop calls this, so that a request stops at its deadline."""
    cancel = _cancel.get()
    if cancel is not None and cancel.is_set():
        raise cbic.CancelledError("the job was cancelled")


def current_cancel() -> cbic.Cancel:
    """What a long loop in C watches. Call `checkpoint` once it returns."""
    return _cancel.get() or cbic.Cancel()
