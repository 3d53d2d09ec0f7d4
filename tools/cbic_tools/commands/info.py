import argparse
import json
from pathlib import Path
from typing import Any

import cbic
from cbic_tools import extents
from cbic_tools.container import KEPT_AS, Reader, is_container
from cbic_tools.errors import UsageError, about
from cbic_tools.extents import File
from cbic_tools.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each")


def describe_container(file: File) -> dict[str, Any]:
    reader = Reader(file)
    summary = reader.summary
    assert summary
    facts: dict[str, Any] = {
        "type": "file",
        "format": summary.format or "not an image",
        "kept": summary.kept,
        "restores": KEPT_AS[summary.kept],
        "reason": summary.reason,
        "original_bytes": summary.original_size or summary.size,
        "images": summary.images,
    }
    streams = [place for part, place in reader.parts() if part.codec == "cbic"]
    if streams:
        first = cbic.info(extents.read(file, streams[:1]))
        facts |= {"effort": first.effort, "library": first.library_id}
    return facts


def _of_stream(file: File) -> dict[str, Any]:
    file.seek(0)
    stream = cbic.info(file.read())
    return {
        "type": "stream",
        "shape": list(stream.shape),
        "dtype": str(stream.dtype),
        "tiles": stream.tiles,
        "effort": stream.effort,
        "library": stream.library_id,
    }


def _describe(path: Path) -> dict[str, Any]:
    if path.is_dir():
        raise UsageError(f"{path} is a folder; `cbic list` shows what an archive holds")
    with path.open("rb") as file, about(path):
        try:
            library = cbic.Library(path)
            facts = {"type": "library", "id": library.id, "efforts": list(library.efforts)}
        except cbic.NotALibraryError:
            facts = describe_container(file) if is_container(file) else _of_stream(file)
        return {"path": str(path), **facts, "bytes": extents.size_of(file)}


def run(arguments: argparse.Namespace) -> None:
    for path in arguments.files:
        facts = _describe(path)
        if arguments.json:
            print(json.dumps(facts))
            continue
        print(printable(facts.pop("path")))
        for name, value in facts.items():
            text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            if text:
                print(f"  {name.replace('_', ' '):16}{printable(text)}")
