"""SHA-256 sums of what a restore promises, taken without cbic."""

import os
from hashlib import sha256

import png
import tifffile


def sum_of_array(array):
    return sha256(array.astype(array.dtype.newbyteorder("<")).tobytes()).hexdigest()


def sum_of_file(path, by_content):
    """By content, it leaves out how a PNG or TIFF is compressed."""
    content = path.read_bytes()
    if by_content and path.suffix == ".png":
        chunks = (b"".join(c) for c in png.Reader(bytes=content).chunks() if c[0] != b"IDAT")
        rows = (" ".join(map(str, row)).encode() for row in png.Reader(bytes=content).read()[2])
        content = b"\n".join([*chunks, *rows])
    elif by_content:
        return sum_of_array(tifffile.imread(path))
    return sha256(content).hexdigest()


def sums_of_tree(root):
    """For each path: its mode, its time, and its sum or target."""
    sums = {}
    for path in root.rglob("*"):
        facts = path.lstat()
        if path.is_symlink():
            described = os.fspath(path.readlink())
        else:
            described = [facts.st_mode, path.is_file() and sum_of_file(path, by_content=False)]
        sums[str(path.relative_to(root))] = [facts.st_mtime_ns, described]
    return sums
