"""What both ends do with a ZeroMQ socket."""

import os
from collections.abc import Sequence
from pathlib import Path

import zmq

from cbic_protocol.errors import Code, Error
from cbic_protocol.messages import Bytes

Socket = zmq.Socket[bytes]
PathLike = str | os.PathLike[str]

# Plain integers: arithmetic on pyzmq's enums costs a microsecond each time.
READABLE, WRITABLE = int(zmq.POLLIN), int(zmq.POLLOUT)
_LAST, _MORE = int(zmq.DONTWAIT), int(zmq.DONTWAIT | zmq.SNDMORE)

_MAX_SOCKET_PATH_BYTES = zmq.IPC_PATH_MAX_LEN
_KEEPALIVE_SECONDS = 60
# Below this, a copy costs less than waking the thread that releases a borrowed buffer.
_LEAST_BORROWED_BYTES = 1 << 20
_IPC_BUFFER_BYTES = 1 << 20  # a usual frame passes in one write


def data_folder() -> Path:
    """The specification fixes it, so that clients in any language find the socket."""
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "cbic"


def resolve_endpoint(endpoint: str | None) -> str:
    """`endpoint`, else `CBIC_ENDPOINT`, else the user's private socket."""
    endpoint = (
        endpoint or os.environ.get("CBIC_ENDPOINT") or f"ipc://{data_folder()}/run/daemon.sock"
    )
    scheme, _, address = endpoint.partition("://")
    if scheme not in ("ipc", "tcp") or not address:
        raise Error(
            Code.ARGUMENT, f"endpoint {endpoint!r} is not ipc://PATH or tcp://HOST:PORT"
        )
    if scheme == "ipc" and len(os.fsencode(address)) > _MAX_SOCKET_PATH_BYTES:
        raise Error(
            Code.ARGUMENT, f"the path of {endpoint} is over {_MAX_SOCKET_PATH_BYTES} bytes long"
        )
    return endpoint


def is_tcp(endpoint: str) -> bool:
    return endpoint.startswith("tcp://")


def new_socket(context: zmq.Context[Socket], kind: int, endpoint: str) -> Socket:
    socket = context.socket(kind)
    socket.copy_threshold = _LEAST_BORROWED_BYTES
    socket.ipv6 = endpoint.startswith("tcp://[")
    # ZeroMQ's own heartbeats would drop a live peer whose queue is full.
    socket.tcp_keepalive = 1
    socket.tcp_keepalive_idle = _KEEPALIVE_SECONDS
    if not is_tcp(endpoint):  # TCP sizes its own buffers
        socket.sndbuf = _IPC_BUFFER_BYTES
    return socket


def _load_keys(path: PathLike) -> tuple[bytes, bytes | None]:
    from zmq.auth.certs import load_certificate

    try:
        public, secret = load_certificate(Path(path))
    except ValueError:
        public, secret = b"", None
    if len(public) != 40 or len(secret or public) != 40:
        raise Error(Code.ARGUMENT, f"{path} is not a key file from `cbic keygen`")
    return public, secret


def load_public_key(path: PathLike) -> bytes:
    return _load_keys(path)[0]


def use_key_pair(socket: Socket, path: PathLike) -> None:
    public, secret = _load_keys(path)
    if secret is None:
        raise Error(Code.ARGUMENT, f"{path} has no secret key; give the .key_secret file")
    socket.curve_publickey, socket.curve_secretkey = public, secret


def readiness(socket: Socket) -> int:
    """READABLE and WRITABLE. The socket's descriptor signals only changes after this call."""
    events: int = socket.get(zmq.EVENTS)  # type: ignore[assignment]
    return events


def send(socket: Socket, frames: Sequence[Bytes]) -> None:
    """Never waits; raises `zmq.Again` if there is no room. Large frames are not copied."""
    for frame in frames[:-1]:
        socket.send(frame, _MORE, copy=False)
    socket.send(frames[-1], _LAST, copy=False)


def receive(socket: Socket) -> list[memoryview]:
    """The next message of a readable socket, without a copy."""
    try:
        frames = [socket.recv(copy=False)]
        while frames[-1].more:
            frames.append(socket.recv(copy=False))
    except BaseException:  # after Ctrl-C, the rest must not pass for the next message
        while socket.rcvmore:
            socket.recv()
        raise
    return [memoryview(frame) for frame in frames]  # type: ignore[arg-type]
