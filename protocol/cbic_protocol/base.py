"""What the blocking and asyncio clients share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from cbic_protocol import requests
from cbic_protocol.connection import Call, Connection
from cbic_protocol.errors import Code, Error
from cbic_protocol.messages import Values, field
from cbic_protocol.requests import Request
from cbic_protocol.streaming import FrameDecoder, FrameEncoder, RowDecoder, RowEncoder
from cbic_protocol.transport import PathLike

Data = TypeVar("Data")
Blocks = TypeVar("Blocks")
Frame = TypeVar("Frame")

_MOST_WINDOW = 128


class BaseClient(ABC, Generic[Data, Blocks, Frame]):
    def __init__(
        self,
        endpoint: str | None = None,
        timeout: float = 30,
        *,
        key: PathLike | None = None,
        server_key: PathLike | None = None,
    ) -> None:
        """
        Args:
            endpoint: By default `CBIC_ENDPOINT`, else the user's private socket.
            timeout: Seconds for each call, waiting for the daemon to start included.
            key: For TCP, the client's .key_secret file; by default `CBIC_CLIENT_KEY`.
            server_key: For TCP, the daemon's .key file; by default `CBIC_SERVER_KEY`.
        """
        self._connection = Connection(endpoint, timeout, key, server_key)
        self._prepare()

    @abstractmethod
    def _prepare(self) -> None: ...

    @abstractmethod
    def _call(self, request: Request[Any]) -> Any: ...

    @abstractmethod
    def _tell(self, operation: str, values: Values) -> None: ...

    def row_encoder(
        self,
        library: str | None = None,
        effort: str = "fast",
        axes: str | None = None,
        *,
        block_rows: int | None = None,
    ) -> RowEncoder[Data]:
        """As `cbic.RowEncoder`."""
        return RowEncoder(
            self, library=library, effort=effort, axes=axes, block_rows=block_rows
        )

    def row_decoder(self) -> RowDecoder[Blocks]:
        """As `cbic.RowDecoder`."""
        return RowDecoder(self)

    def frame_encoder(
        self,
        library: str | None = None,
        effort: str = "fast",
        axes: str | None = None,
        *,
        key_interval: int | None = None,
    ) -> FrameEncoder[Data]:
        """As `cbic.FrameEncoder`."""
        return FrameEncoder(
            self, library=library, effort=effort, axes=axes, key_interval=key_interval
        )

    def frame_decoder(self) -> FrameDecoder[Frame]:
        """As `cbic.FrameDecoder`."""
        return FrameDecoder(self)

    def _submit_item(
        self, operation: str, item: object, options: Mapping[str, Any]
    ) -> Call[Any]:
        """One call of a `map`. Its time starts only when its result is next in line."""
        if operation not in requests.MAPPABLE:
            known = ", ".join(requests.MAPPABLE)
            raise Error(Code.ARGUMENT, f"map takes one of {known}, not {operation!r}")
        # The source may refill one buffer while earlier items are still on their way.
        request = requests.MAPPABLE[operation](item, **options).detached()
        return self._connection.submit(request, timed=False)


def checked_window(window: int) -> int:
    if window < 1:
        raise Error(Code.ARGUMENT, f"window is {window}; it must be at least 1")
    return window


def window_for(status: Values) -> int:
    """For each worker, one request running and one waiting; and two in transit."""
    return checked_window(min(2 * field(status, "workers", int) + 2, _MOST_WINDOW))
