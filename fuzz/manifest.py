"""Fuzzes what reads an archive's manifest. It needs `pip install atheris`.

    python fuzz/manifest.py -max_total_time=600

An input is a manifest without its checksums, then a form feed and its twin, if that differs.
A line that starts with a quotation mark gets its checksum; any other stays damaged.
"""

import io
import os
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from python_fuzzing import fuzz

import cbic
from cbic_tools.archive import layout
from cbic_tools.archive.families import Family
from cbic_tools.archive.manifest import Manifest
from cbic_tools.archive.restore import Restoration, Selection
from cbic_tools.archive.verify import Verification
from cbic_tools.archive.workers import Workers
from cbic_tools.cli import main
from cbic_tools.commands import list as listing
from cbic_tools.errors import UsageError

REFUSALS = (cbic.Error, UsageError)
FAMILY = Family("uint16 x1", np.zeros((2, 3)), [], 1000)
_CHECKSUM_BYTES = len('{"crc32":"01234567",')


class _InThisProcess(Workers):
    def run(self, job: Callable[[list[Any]], list[Any]], tasks: Iterable[Any]) -> Iterator[Any]:
        return ([(task, job([task])[0])] for task in tasks)


def seal(data: bytes) -> bytes:
    return b"".join(
        b'{"crc32":"%08x",' % zlib.crc32(line) + line if line.startswith(b'"') else line
        for line in io.BytesIO(data)
    )


def seeds(work: Path) -> Iterator[bytes]:
    (work / "source" / "night").mkdir(parents=True)
    (work / "source" / "night" / "é.txt").write_text("notes")
    (work / "source" / "link").symlink_to("night")
    frame = np.add.outer(np.arange(32), np.arange(48)).astype("u2")
    np.save(work / "source" / "a.npy", frame)
    library = cbic.build_library([frame], work / "a.cbl", ["fast"], progress=False)
    main(["ingest", str(work / "source"), str(work / "archive"), "-l", str(library.path)])
    with Manifest(work / "archive") as manifest:
        manifest.append([FAMILY.to_entry("fast")])
    content = (work / "archive" / layout.MANIFEST).read_bytes()
    lines = [line[_CHECKSUM_BYTES:] for line in io.BytesIO(content)]
    yield b"".join(lines)
    yield b"".join([*lines[:4], b"\f", *lines[2:]])
    yield from (lines[0] + line for line in lines[1:])


def _use(archive: Path, target: Path) -> None:
    listing.run(SimpleNamespace(archive=archive, paths=[], all=True, json=False))
    with Manifest(archive) as manifest:
        for entry in manifest.families:
            FAMILY.resembles(entry)
        selection, workers = Selection(manifest, [], None), _InThisProcess(1)
        Restoration(archive, target, manifest, selection).run(workers)
        Verification(archive, workers).check(manifest)


def _remove(folder: Path) -> None:
    """Whatever permissions the manifest gave it."""
    folder.chmod(0o700)
    for parent, folders, _ in os.walk(folder):
        for path in (Path(parent, name) for name in folders):
            if not path.is_symlink():
                path.chmod(0o700)
    shutil.rmtree(folder)


def check(data: bytes, work: Path) -> None:
    first, _, twin = data.partition(b"\f")
    archive, around = work / "archive", work / "around"
    for path, content in zip(layout.manifests(archive), (first, twin or first), strict=True):
        path.write_bytes(seal(content))
    around.mkdir()
    with suppress(*REFUSALS), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        _use(archive, around / "target")
    assert {path.name for path in around.iterdir()} <= {"target"}
    _remove(around)


if __name__ == "__main__":
    fuzz(seeds, check)
