"""Streams rows through a daemon and back, checks every one, and reports peak memory."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from daemon_harness import megabytes, serving, square_frames

from cbic_tools.arguments import byte_size

ROWS_AT_ONCE = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of 16-bit images")
    parser.add_argument("--size", type=byte_size, default="10GB")
    arguments = parser.parse_args()
    belt = np.hstack((square_frames(arguments.folder, 512) * 8)[:8])
    height = -(-arguments.size // belt[0].nbytes)

    def rows(start: int, count: int) -> np.ndarray:
        """The first column counts the rows, so that one lost or repeated is noticed."""
        numbers = np.arange(start, min(start + count, height))
        taken = belt[numbers % len(belt)]
        taken[:, 0] = numbers % 65521
        return taken

    began, checked, coded = time.perf_counter(), 0, 0
    with serving(2) as served:
        encoder, decoder = served.client.row_encoder(), served.client.row_decoder()
        for start in [*range(0, height, ROWS_AT_ONCE), None]:
            data = (
                encoder.finish() if start is None else encoder.push(rows(start, ROWS_AT_ONCE))
            )
            coded += len(data)
            for block in decoder.push(data):
                assert np.array_equal(block, rows(checked, len(block)))
                checked += len(block)
        decoder.finish()
        assert checked == height
        report = {
            "width": belt.shape[1],
            "bytes": checked * belt[0].nbytes,
            "coded_bytes": coded,
            "seconds": round(time.perf_counter() - began, 1),
            "daemon_peak_mb": megabytes(served.pid, "VmHWM"),
            "client_peak_mb": megabytes("self", "VmHWM"),
        }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
