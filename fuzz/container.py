"""Fuzzes decode, info and salvage of .cbic files. It needs `pip install atheris`.

    python fuzz/container.py -max_total_time=600

An input is a file without its lengths, checksums and zstd, which `seal` puts back. So
mutations get past the checks, and reach the fields and the bytes of a PNG's header.
"""

import hashlib
import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import imagecodecs
import msgpack
import numpy as np
import tifffile
import zstandard
from python_fuzzing import fuzz

import cbic
from cbic_tools import extents
from cbic_tools.coder import LocalCoder
from cbic_tools.commands.info import describe_container
from cbic_tools.container import MAGIC, Reader
from cbic_tools.errors import UsageError
from cbic_tools.packing import open_source, pack
from cbic_tools.salvage import salvage
from cbic_tools.unpacking import decode_part, unpack

MARKER = b"\x89REC"
REFUSALS = (cbic.Error, UsageError)
CODER = LocalCoder(threads=1)
_MOST_HASHED = 1 << 20


def _with_crc(data: bytes) -> bytes:
    return data + struct.pack("<I", zlib.crc32(data))


def _record(piece: bytes) -> bytes:
    """A piece whose fields do not parse gets the lengths that it states, if any."""
    unpacker = msgpack.Unpacker(io.BytesIO(piece), strict_map_key=False, raw=True)
    try:
        unpacker.skip()
    except (ValueError, msgpack.UnpackException):
        return MARKER + piece
    fields, payload = piece[: unpacker.tell()], piece[unpacker.tell() :]
    if b"zstd" in fields:
        payload = zstandard.ZstdCompressor(1, write_checksum=True).compress(payload)
    head = MARKER + b"file" + struct.pack("<II", len(fields), len(payload))
    return _with_crc(head + fields) + payload


def _framed(data: bytes) -> bytes:
    start, *pieces = data.split(MARKER)
    return _with_crc(MAGIC + start) + b"".join(map(_record, pieces))


def seal(data: bytes) -> bytes:
    plain = io.BytesIO()
    with suppress(*REFUSALS):
        reader = Reader(io.BytesIO(_framed(data)))
        if reader.summary and reader.summary.sha256 and reader.summary.size < _MOST_HASHED:
            for part, place in reader.parts():
                payload = extents.read(reader.file, [place])
                extents.write(plain, part.extents, decode_part(part, payload, CODER))
            data = data.replace(
                reader.summary.sha256, hashlib.sha256(plain.getvalue()).digest()
            )
    return _framed(data)


def _unsealed(packed: io.BytesIO) -> bytes:
    reader = Reader(packed)
    pieces = [b"\1\0\0\0", msgpack.packb(vars(reader.summary))]
    for part, place in reader.parts():
        payload = extents.read(packed, [place])
        payload = zstandard.decompress(payload) if part.codec == "zstd" else payload
        pieces.append(msgpack.packb(vars(part)) + payload)
    return MARKER.join(pieces)


def seeds(work: Path) -> Iterator[bytes]:
    ramp = np.add.outer(np.arange(32), np.arange(48)).astype("u2")
    (work / "text").write_bytes(b"no image " * 9)
    np.save(work / "a.npy", ramp.astype(">f4"))
    tifffile.imwrite(work / "tiles.tif", ramp, tile=(16, 16))
    tifffile.imwrite(work / "bits.tif", ramp, bitspersample=12)
    tifffile.imwrite(work / "packbits.tif", ramp, compression="packbits")
    (work / "grey.png").write_bytes(imagecodecs.png_encode(ramp, 0))
    colours = np.dstack([ramp] * 3).astype("u1")
    (work / "colour.png").write_bytes(imagecodecs.png_encode(colours, 0))
    for path in sorted(work.iterdir()):
        with open_source(path) as source:
            pack(source, packed := io.BytesIO(), CODER, work)
        yield _unsealed(packed)


def check(data: bytes, work: Path) -> None:
    with TemporaryFile(dir=work) as packed:
        packed.write(seal(data))
        with suppress(*REFUSALS):
            describe_container(packed)
        for restore in (unpack, salvage):
            with suppress(*REFUSALS), TemporaryFile(dir=work) as output:
                restore(packed, output, CODER, work)


if __name__ == "__main__":
    fuzz(seeds, check)
