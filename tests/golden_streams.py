"""The streams and libraries that every release must read."""

import hashlib
import json
from pathlib import Path

FOLDER = Path(__file__).parent / "golden" / "streams"
SUMS = json.loads((FOLDER / "sums.json").read_text())
LIBRARIES = sorted(FOLDER.glob("*.cbl"))


def decoded(name, decode):
    """`decode` takes a stream's bytes and its reference, or None."""
    before = FOLDER / f"{name}.reference.cbic"
    reference = decode(before.read_bytes(), None) if before.exists() else None
    return decode((FOLDER / f"{name}.cbic").read_bytes(), reference)


def facts_of(array):
    """In the form of SUMS."""
    return [array.dtype.str, list(array.shape), hashlib.sha256(array.tobytes()).hexdigest()]
