"""The exceptions, and the C status that each stands for."""


class Error(Exception):
    """The base of every codec error.

    `code` is the `cbic_status` of cbic.h, which the daemon also sends.
    """

    code = 1


class ArgumentError(Error, ValueError):
    """An argument is out of range."""


class UnsupportedTypeError(ArgumentError, TypeError):
    """The array does not hold numbers of 8 to 64 bits."""


class VersionError(Error):
    """A later release wrote the stream or library."""


class StreamError(Error):
    """The data cannot be decoded."""


class NotAStreamError(StreamError):
    """The data is not a cbic stream."""

    code = 8


class DamagedStreamError(StreamError):
    """The stream is damaged or cut short."""

    code = 11


class WrongReferenceError(Error):
    """The stream needs a reference, and this is another one or none."""

    code = 19


class CancelledError(Error):
    """The call was cancelled."""

    code = 20


class LibraryError(Error):
    """The library cannot be used."""

    code = 3


class NotALibraryError(LibraryError):
    """The file is not a cbic library."""

    code = 12


class DamagedLibraryError(LibraryError):
    """The library's content does not match its id."""

    code = 14


class MissingLibraryError(LibraryError):
    """No library has that path, name or id."""

    code = 15


class WrongLibraryError(LibraryError):
    """The stream was made with another library."""

    code = 16


class EffortError(LibraryError):
    """The library was not built for this effort."""

    code = 17


class LibraryExistsError(LibraryError, FileExistsError):
    """A build would replace a file."""
