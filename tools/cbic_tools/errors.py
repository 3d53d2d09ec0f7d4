"""What the command reports to the user without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class UsageError(Exception):
    """The input cannot be used; the message names the cause."""


class UnsuitableError(UsageError):
    """The file is sound, but its pixels cannot go through the codec."""


class CompressedError(UnsuitableError):
    """The pixels can go through the codec once their compression is undone."""


def too_new(subject: str, what: str) -> Exception:
    import cbic

    return cbic.VersionError(f"{subject} has {what}, which needs a later release of cbic")


def explain(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Names the file at fault in the errors that do not know it."""
    import cbic

    try:
        yield
    except (UsageError, cbic.StreamError, cbic.VersionError) as error:
        raise UsageError(f"{subject}: {error}") from error


@contextmanager
def refusals() -> Iterator[None]:
    """The analysis package refuses its input with a ValueError."""
    try:
        yield
    except ValueError as error:
        raise UsageError(str(error)) from error
