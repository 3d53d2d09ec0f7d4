"""What the daemon's benchmarks share: a daemon to measure, and frames to send it."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from cbic_protocol import Client
from cbic_protocol.messages import Array
from cbic_tools.images import images_under


@dataclass(frozen=True)
class Served:
    endpoint: str
    pid: int
    client: Client


@contextmanager
def serving(workers: int) -> Iterator[Served]:
    with tempfile.TemporaryDirectory() as folder:
        endpoint = f"ipc://{folder}/socket"
        options = ["--bind", endpoint, "--workers", str(workers), "--log-level", "error"]
        with subprocess.Popen(
            [sys.executable, "-m", "cbic_tools", "serve", *options]
        ) as daemon:
            try:
                with Client(endpoint) as client:
                    yield Served(endpoint, client.status()["pid"], client)
            finally:
                daemon.kill()


def megabytes(pid: int | str, field: str) -> float:
    """A field of Linux's /proc/PID/status: VmRSS is resident memory, and VmHWM its peak."""
    text = Path(f"/proc/{pid}/status").read_text()
    return round(int(text.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6, 1)


def square_frames(folder: Path, side: int, most: int = 8) -> list[Array]:
    """The corners of a folder's first 2-D images, as 16 bits; mirrored out if too small."""
    flat = (image.pixels for image in images_under([folder]) if image.pixels.ndim == 2)
    frames = [
        np.pad(corner, [(0, side - extent) for extent in corner.shape], "symmetric")
        for corner in (pixels[:side, :side].astype(np.uint16) for pixels in islice(flat, most))
    ]
    if not frames:
        sys.exit(f"{folder} has no 2-D images")
    return frames
