"""What the commands that read one file and write another have in common."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cbic
from cbic.files import new_file
from cbic_tools.coder import Coder, DaemonCoder, LocalCoder, name_for_daemon, named_library
from cbic_tools.errors import UsageError
from cbic_tools.extents import File


def add_file_arguments(parser: argparse.ArgumentParser, library_default: str) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT")
    parser.add_argument(
        "-l", "--library", help=f"a path or a name (default: {library_default})"
    )
    parser.add_argument(
        "-f", "--force", "--overwrite", action="store_true", help="replace OUT if it exists"
    )
    parser.add_argument(
        "--daemon",
        metavar="ENDPOINT",
        help="code the pixels in a daemon; -l then names one of its libraries",
    )


def add_packing_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-e", "--effort", choices=cbic.EFFORTS, default="fast")
    parser.add_argument(
        "--identical",
        action="store_true",
        help="keep the bytes of a PNG or compressed TIFF, in place of recompressing it",
    )


@contextmanager
def chosen_coder(
    arguments: argparse.Namespace, folders: list[Path], effort: str = "fast"
) -> Iterator[Coder]:
    name = arguments.library
    if arguments.daemon:
        from cbic_protocol import Client

        with Client(arguments.daemon) as client:
            yield DaemonCoder(client, name_for_daemon(name), effort)
    else:
        yield LocalCoder(named_library(name) if name else None, effort, folders=folders)


def _no_more_readable(facts: os.stat_result) -> int:
    if facts.st_mode & 0o044 == 0o044:
        return 0o666
    return 0o660 if facts.st_mode & 0o040 and facts.st_gid == os.getegid() else 0o600


@contextmanager
def new_output(arguments: argparse.Namespace) -> Iterator[File]:
    """OUT, which only those who can read FILE can read."""
    source, output = arguments.file, arguments.output
    mode = _no_more_readable(source.stat())
    if output.exists():
        if output.samefile(source):
            raise UsageError(f"{output} is the input; choose another name")
        if output.suffix == ".cbl":
            raise UsageError(f"{output} is a library, which is never replaced")
        if not arguments.force:
            raise UsageError(f"{output} exists; --force replaces it")
    with new_file(output, overwrite=arguments.force, mode=mode) as file:
        yield file
