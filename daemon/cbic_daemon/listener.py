"""Opens the daemon's socket to the right peers only."""

import fcntl
import logging
import os
import socket as posix
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import zmq

from cbic_daemon.settings import Settings
from cbic_protocol import Code, Error, transport
from cbic_protocol.messages import MAX_PAYLOAD_BYTES

log = logging.getLogger(__name__)

# ZeroMQ bounds its queues in messages, not bytes, so they are kept short.
_QUEUED_MESSAGES = 4
# A frame above this drops its connection unanswered. Below it, the error can be named.
_LARGEST_FRAME = 2 * MAX_PAYLOAD_BYTES
_PENDING_CONNECTIONS = 1024
_ZAP_DOMAIN = "cbic"


def _refusal(cause: str) -> Error:
    return Error(Code.ARGUMENT, cause)


class _AllowList:
    """The folder is read at each handshake, so that keys come and go without a restart."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def callback(self, _domain: str, key: bytes) -> bool:
        for path in self._folder.glob("*.key"):
            try:
                if transport.load_public_key(path) == key:
                    log.info("admitted client key %s", path.stem)
                    return True
            except OSError as error:
                log.warning("skipped a client key: %s", error)
        log.warning("refused client key %s: it is not in %s", key.decode(), self._folder)
        return False


def _require_keys(socket: transport.Socket, settings: Settings, cleanup: ExitStack) -> None:
    from zmq.auth.thread import ThreadAuthenticator

    if not settings.key or not settings.allow:
        raise _refusal(
            "TCP needs --key, the daemon's .key_secret file, and --allow, a folder of "
            "clients' .key files; `cbic keygen` makes them"
        )
    if not settings.allow.is_dir():
        raise _refusal(f"--allow {settings.allow} is not a folder")
    transport.use_key_pair(socket, settings.key)
    socket.curve_server = True
    socket.zap_domain = _ZAP_DOMAIN.encode()
    authenticator = ThreadAuthenticator(socket.context)
    authenticator.configure_curve_callback(_ZAP_DOMAIN, _AllowList(settings.allow))
    authenticator.start()
    cleanup.callback(authenticator.stop)
    # CURVE admits anyone while no authenticator runs, so the socket closes first.
    cleanup.callback(socket.close)


def _is_live(path: Path) -> bool:
    with posix.socket(posix.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(os.fspath(path))
        except (ConnectionRefusedError, FileNotFoundError):
            return False
    return True


def _claim(path: Path, cleanup: ExitStack) -> None:
    """ZeroMQ's bind deletes whatever is at the path, even a live daemon's socket."""
    if str(path).startswith(("@", "*")):
        raise _refusal(f"ipc://{path} is not a file, so it could not be kept private")
    if os.path.lexists(path) and not path.is_socket():
        raise _refusal(f"{path} exists and is not a socket")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = os.open(f"{path}.lock", os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    cleanup.callback(os.close, lock)
    taken = _refusal(f"another daemon is serving ipc://{path}")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise taken from None
    if _is_live(path):
        raise taken
    cleanup.callback(path.unlink, missing_ok=True)


@contextmanager
def _umask(mask: int) -> Iterator[None]:
    """Files get their permissions as they are created, with no moment in between."""
    before = os.umask(mask)
    try:
        yield
    finally:
        os.umask(before)


@contextmanager
def listen(settings: Settings) -> Iterator[transport.Socket]:
    """A bound ROUTER socket."""
    endpoint = transport.resolve_endpoint(settings.bind)
    with ExitStack() as cleanup:
        context = zmq.Context()
        cleanup.callback(context.term)
        socket = transport.new_socket(context, zmq.ROUTER, endpoint)
        cleanup.callback(socket.close)
        socket.linger = 0
        socket.router_mandatory = 1
        socket.sndhwm = socket.rcvhwm = _QUEUED_MESSAGES
        socket.maxmsgsize = _LARGEST_FRAME
        socket.backlog = _PENDING_CONNECTIONS
        if transport.is_tcp(endpoint):
            _require_keys(socket, settings, cleanup)
        elif settings.key or settings.allow:
            raise _refusal("--key and --allow are for TCP; --socket-mode guards an ipc socket")
        else:
            _claim(Path(endpoint.removeprefix("ipc://")), cleanup)
        try:
            with _umask(0o777 & ~settings.socket_mode):
                socket.bind(endpoint)
        except zmq.ZMQError as error:
            raise Error(Code.IO, f"cannot bind {endpoint}: {error.strerror}") from None
        yield socket
