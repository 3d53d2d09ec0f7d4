import argparse
import logging
import math
import os
import signal
from collections.abc import Callable
from pathlib import Path

from cbic_daemon import Server, Settings
from cbic_tools.arguments import byte_size, positive

_LOG_LEVELS = ("debug", "info", "warning", "error")


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError
    return float(text)


def permissions(text: str) -> int:
    if not 0 <= int(text, 8) <= 0o777:
        raise ValueError
    return int(text, 8)


def level(text: str) -> str:
    if text.lower() not in _LOG_LEVELS:
        raise ValueError
    return text.upper()


_OPTIONS: dict[str, tuple[Callable[[str], object], str, str]] = {
    "bind": (str, "ENDPOINT", "ipc://PATH or tcp://HOST:PORT (default: a private socket)"),
    "libraries": (Path, "DIR", "the folder of .cbl files that clients name"),
    "store": (Path, "DIR", "where the daemon keeps its own copy of each library, for good"),
    "workers": (positive, "N", "jobs that run at once (default: every core)"),
    "socket_mode": (permissions, "OCTAL", "who may use an ipc socket (default: 600)"),
    "key": (Path, "FILE", "for TCP: the daemon's .key_secret file"),
    "allow": (Path, "DIR", "for TCP: the folder of clients' .key files"),
    "max_message": (byte_size, "SIZE", "of one request or result (default and most: 1GiB)"),
    "max_queue": (byte_size, "SIZE", "of all accepted requests (default: 2GiB)"),
    "max_unread": (byte_size, "SIZE", "of replies held for one client (default: 64MiB)"),
    "max_seconds": (seconds, "SECONDS", "the longest deadline of a request (default: 3600)"),
    "max_streams": (positive, "N", "open row and frame streams (default: 1024)"),
    "idle_seconds": (seconds, "SECONDS", "until an unused stream expires (default: 300)"),
    "grace_seconds": (seconds, "SECONDS", "for accepted work after SIGTERM (default: 5)"),
    "log_level": (level, "LEVEL", f"one of {', '.join(_LOG_LEVELS)} (default: info)"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The environment can set each option: CBIC_MAX_QUEUE for --max-queue."
    for name, (kind, metavar, summary) in _OPTIONS.items():
        parser.add_argument(
            "--" + name.replace("_", "-"),
            type=kind,
            metavar=metavar,
            default=os.environ.get("CBIC_" + name.upper()) or None,
            help=summary,
        )


def run(arguments: argparse.Namespace) -> None:
    given = {
        name: value for name in _OPTIONS if (value := getattr(arguments, name)) is not None
    }
    logging.basicConfig(
        level=given.pop("log_level", "INFO"), format="%(asctime)s %(levelname)s %(message)s"
    )
    server = Server(Settings(**given))
    signal.signal(signal.SIGTERM, lambda *_: server.stop())
    signal.signal(signal.SIGINT, lambda *_: server.stop(at_once=True))
    server.run()
    # An orderly exit would unload LAPACK under a worker that could not be cancelled.
    os._exit(0)
