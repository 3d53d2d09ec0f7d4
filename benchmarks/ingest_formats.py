"""Encodes and decodes every file under a folder, and checks each with another reader.

python benchmarks/ingest_formats.py FOLDER
"""

import argparse
import contextlib
import io
import json
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import png
import tifffile

from cbic_tools.cli import main as cbic

LAYOUT_TAGS = {259, 266, 273, 279, 317, 324, 325}


def run(*words: object) -> tuple[int, str]:
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        return cbic([str(word) for word in words]), printed.getvalue()


def png_content(path: Path) -> object:
    chunks = [c for c in png.Reader(bytes=path.read_bytes()).chunks() if c[0] != b"IDAT"]
    return chunks, [list(row) for row in png.Reader(bytes=path.read_bytes()).read()[2]]


def tiff_content(path: Path) -> object:
    with tifffile.TiffFile(path) as tiff, np.printoptions(threshold=sys.maxsize):
        pages = [page.aspage() for page in tiff.pages]
        tags = [
            [(t.code, repr(t.value)) for t in p.tags if t.code not in LAYOUT_TAGS]
            for p in pages
        ]
        return tags, [page.asarray().tobytes() for page in pages]


def check(path: Path, work: Path) -> tuple[dict[str, str], list[str]]:
    """What `cbic info` says of the file, and what went wrong."""
    packed, restored = work / "packed.cbic", work / f"restored{path.suffix}"
    for words in [("encode", path, "-o", packed), ("decode", packed, "-o", restored)]:
        status, printed = run(*words, "--force")
        if status:
            return {"format": "?", "kept": "?"}, [printed]
    facts = json.loads(run("info", "--json", packed)[1])
    readers = {"PNG": png_content, "TIFF": tiff_content}
    content = readers[facts["format"]] if facts["kept"] == "recompressed" else Path.read_bytes
    faults = [] if content(path) == content(restored) else ["it came back different"]
    if facts["format"] != "not an image":
        status, printed = run("decode", packed, "-o", work / "first.npy", "--image", 1, "-f")
        faults += [printed] if status and "there is no image" not in printed else []
    return facts, faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    counts: Counter[tuple[str, str, str]] = Counter()
    failed = 0
    with TemporaryDirectory() as work:
        for path in sorted(filter(Path.is_file, parser.parse_args().folder.rglob("*"))):
            facts, faults = check(path, Path(work))
            counts[facts["format"], facts["kept"], facts.get("reason", "")] += 1
            failed += bool(faults)
            for fault in faults:
                print(f"{path}: {fault.strip()}")
    for (name, kept, reason), count in sorted(counts.items()):
        print(f"{count:5}  {name:14}{kept:14}{reason}")
    print(f"{counts.total()} files, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
