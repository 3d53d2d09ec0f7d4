import argparse
import json
import time
from pathlib import Path

from cbic_tools.archive.entry import ROOT, Entry
from cbic_tools.archive.manifest import Manifest
from cbic_tools.archive.restore import Selection
from cbic_tools.terminal import printable, warn

_ROW = "{:>7}  {:>14}  {:>14}  {:12}  {:19}  {}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archive", type=Path, metavar="ARCHIVE")
    parser.add_argument("paths", nargs="*", metavar="PATH", help="only what is under these")
    parser.add_argument("--all", action="store_true", help="show earlier versions too")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each")


def _date(nanoseconds: int) -> str:
    try:
        return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(nanoseconds // 10**9))
    except (OverflowError, OSError):  # some file systems hold times that no calendar does
        return "?"


def _row(entry: Entry) -> str:
    sizes = (f"{entry.size:,}", f"{entry.stored_size:,}") if entry.stored else ("", "")
    ending = {"folder": "/", "link": f" -> {entry.target}"}.get(entry.type, "")
    name = printable(entry.path + ending)
    return _ROW.format(
        entry.number, *sizes, entry.kept or entry.type, _date(entry.mtime_ns), name
    )


def run(arguments: argparse.Namespace) -> int:
    with Manifest(arguments.archive) as manifest:
        selection = Selection(manifest, arguments.paths, None)
        if not arguments.json:
            print(_ROW.format("entry", "bytes", "stored", "kept", "modified", "path"))
        for entry in manifest.history() if arguments.all else manifest.tree():
            if entry.path != ROOT and selection.holds(entry):
                print(json.dumps(vars(entry)) if arguments.json else _row(entry))
        if manifest.has_lost_entries:
            warn("some entries are damaged in both copies of the manifest")
            return 1
    return 0
