"""Parses the command line and turns failures into messages."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from cbic_tools.errors import UsageError, explain

# Only the chosen command's module is imported, which keeps start-up short.
COMMANDS = {
    "encode": "compress a file",
    "decode": "restore a file, or convert its pixels",
    "info": "describe a compressed file, a stream or a library",
    "ingest": "compress a tree into an archive",
    "verify": "check an archive, and repair its libraries",
    "list": "show what an archive holds",
    "restore": "bring a tree back from an archive",
    "build": "build a library from a sensor's frames",
    "replay": "measure size and speed on images, beside PNG, JPEG-LS and JPEG XL",
    "explain": "draw where an image's bits go",
    "cluster": "find the lines and planes in points, or group a folder's images",
    "similar": "rank a folder's images by their likeness to one",
    "changes": "map and score what changed between two acquisitions",
    "serve": "run the daemon",
    "status": "print a daemon's state",
    "keygen": "make a key pair for a daemon or client on TCP",
}


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="cbic", description="Lossless compression for sensor and archive images."
    )
    version = import_module("cbic").__version__ if "--version" in words else ""
    parser.add_argument("--version", action="version", version=f"cbic {version}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words and words[0] == name:
            module = import_module(f"cbic_tools.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(words)


def _run(arguments: argparse.Namespace) -> int:
    import cbic

    # A file's name need not be text.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # An exception, unlike the default action, lets partial output be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        return int(arguments.run(arguments) or 0)
    except BrokenPipeError:  # whoever read the output has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (UsageError, cbic.Error, OSError, MemoryError) as error:
        print(f"cbic {arguments.command}: {explain(error)}", file=sys.stderr)
        return 1


def main(words: Sequence[str] | None = None) -> int:
    try:
        return _run(_parse(sys.argv[1:] if words is None else words))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
