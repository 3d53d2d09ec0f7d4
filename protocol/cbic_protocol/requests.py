"""Each operation's request, and how to read its reply. Both clients are made from these."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import update_wrapper
from operator import itemgetter
from types import SimpleNamespace
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from cbic_protocol.messages import Array, Bytes, Values, as_array
from cbic_protocol.regions import Region, pack_region

T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class Request(Generic[T]):
    operation: str
    values: Values
    read: Callable[[Values], T]

    def detached(self) -> "Request[T]":
        """A copy that outlives changes to the caller's buffers."""
        return Request(self.operation, {k: _own(v) for k, v in self.values.items()}, self.read)


def _own(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.copy()
    return bytes(value) if isinstance(value, Bytes) else value


def as_method(method: Method, build: Callable[..., Request[Any]]) -> Method:
    """Give a client's method the name, text and parameters of the request that it sends."""
    client = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    signature = inspect.Signature([client, *inspect.signature(build).parameters.values()])
    method.__dict__["__signature__"] = signature
    return update_wrapper(method, build)  # type: ignore[return-value]


@dataclass(frozen=True)
class Info:
    """What a stream says of itself."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    effort: str
    library_id: str
    tiles: int
    needs_reference: bool


def read_data(reply: Values) -> bytes:
    data: bytes = reply["data"]
    return data


def _read_info(reply: Values) -> Info:
    facts: Values = {**reply, "shape": tuple(reply["shape"]), "dtype": np.dtype(reply["dtype"])}
    return Info(*(facts[field.name] for field in fields(Info)))


def _optional_array(image: ArrayLike | None) -> Array | None:
    return None if image is None else as_array(image)


def encode(
    image: ArrayLike,
    library: str | None = None,
    effort: str = "fast",
    reference: ArrayLike | None = None,
    axes: str | None = None,
) -> Request[bytes]:
    """As `cbic.encode`. `library` is the name or id of one of the daemon's."""
    values = {
        "image": as_array(image),
        "library": library,
        "effort": effort,
        "reference": _optional_array(reference),
        "axes": axes,
    }
    return Request("encode", values, read_data)


def decode(
    data: Bytes, *, reference: ArrayLike | None = None, region: Region | None = None
) -> Request[Array]:
    """As `cbic.decode`. The daemon finds the library by the stream's id."""
    values = {
        "data": memoryview(data),
        "reference": _optional_array(reference),
        "region": None if region is None else pack_region(region),
    }
    return Request("decode", values, itemgetter("image"))


def info(data: Bytes) -> Request[Info]:
    """As `cbic.info`."""
    return Request("info", {"data": memoryview(data)}, _read_info)


def cluster(
    points: ArrayLike, method: str = "structures", **parameters: object
) -> Request[SimpleNamespace]:
    """Cluster the rows of `points`. The result has `labels`, and what the method adds."""
    values = {"points": as_array(points), "method": method, "parameters": parameters}
    return Request("cluster", values, lambda reply: SimpleNamespace(**reply))


def libraries() -> Request[list[Values]]:
    """The `name`, `id`, `size` and `efforts` of each library that has a name."""
    return Request("libraries", {}, itemgetter("libraries"))


def status() -> Request[Values]:
    """Versions, limits, queue depth, counts, bytes and latency percentiles."""
    return Request("status", {}, dict)


MAPPABLE: dict[str, Callable[..., Request[Any]]] = {
    "encode": encode,
    "decode": decode,
    "info": info,
    "cluster": cluster,
}
