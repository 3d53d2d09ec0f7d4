"""Each operation's request, and how to read its reply. Both clients are made from these."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import update_wrapper
from types import SimpleNamespace
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from cbic_protocol.messages import Array, Bytes, Values, as_array, dtype_named, field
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


def reading(name: str, kind: type[T]) -> Callable[[Values], T]:
    return lambda reply: field(reply, name, kind)


def _read_info(reply: Values) -> Info:
    return Info(
        tuple(field(reply, "shape", list)),
        dtype_named(reply.get("dtype")),
        field(reply, "effort", str),
        field(reply, "library_id", str),
        field(reply, "tiles", int),
        field(reply, "needs_reference", bool),
    )


def _read_clusters(reply: Values) -> SimpleNamespace:
    field(reply, "labels", np.ndarray)
    return SimpleNamespace(**{str(name): value for name, value in reply.items()})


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
    return Request("encode", values, reading("data", bytes))


def decode(
    data: Bytes, *, reference: ArrayLike | None = None, region: Region | None = None
) -> Request[Array]:
    """As `cbic.decode`. The daemon finds the library by the stream's id."""
    values = {
        "data": memoryview(data),
        "reference": _optional_array(reference),
        "region": None if region is None else pack_region(region),
    }
    return Request("decode", values, reading("image", np.ndarray))


def info(data: Bytes) -> Request[Info]:
    """As `cbic.info`."""
    return Request("info", {"data": memoryview(data)}, _read_info)


def cluster(
    points: ArrayLike, method: str = "structures", **parameters: object
) -> Request[SimpleNamespace]:
    """Cluster the rows of `points`. The result has `labels`, and what the method adds."""
    values = {"points": as_array(points), "method": method, "parameters": parameters}
    return Request("cluster", values, _read_clusters)


def libraries() -> Request[list[Values]]:
    """The `name`, `id`, `size` and `efforts` of each library that has a name."""
    return Request("libraries", {}, reading("libraries", list))


def status() -> Request[Values]:
    """Versions, limits, queue depth, counts, bytes and latency percentiles."""
    return Request("status", {}, dict)


MAPPABLE: dict[str, Callable[..., Request[Any]]] = {
    "encode": encode,
    "decode": decode,
    "info": info,
    "cluster": cluster,
}
