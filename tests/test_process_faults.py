"""Signals, forks and limits, each in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PRELUDE = """
import os, resource, sys, numpy as np, cbic
from frames import camera_frames
frame = camera_frames(1, shape=(700, 700))[0]
"""


def start(code, cwd=None):
    return subprocess.Popen(
        [sys.executable, "-u", "-c", PRELUDE + code],
        env=os.environ
        | {"PYTHONPATH": str(Path(__file__).parent), "OPENBLAS_NUM_THREADS": "1"},
        cwd=cwd,
        stdout=subprocess.PIPE,
        text=True,
    )


def output_of(code):
    with start(code) as process:
        try:
            return process.communicate(timeout=60)[0].splitlines()
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("setup", "call"),
    [
        ("", "cbic.encode(stack, effort='max', cancel=cancel)"),
        ("", "cbic.explain(stack, effort='max')"),
        ("", "cbic.RowEncoder(effort='thesis').push(stack)"),
        ("data = slow_stream()", "cbic.decode(data)"),
        ("data = slow_stream()", "cbic.salvage(data)"),
        ("data = slow_stream()", "cbic.RowDecoder().push(data)"),
        ("", "cbic.build_library(stack, 'never.cbl')"),
        ("from cbic_analysis import RRA", "RRA(n_shapes=3).fit(frame[:70, :2])"),
        (
            "from cbic_analysis import StructureFinder",
            "StructureFinder().fit(np.random.default_rng(0).standard_cauchy((40_000, 32)))",
        ),
    ],
)
def test_ctrl_c_stops_a_long_call(setup, call, tmp_path):
    """Python raises the interrupt at the call's end in any case, so what counts is how much
    work the process did after the signal."""
    code = f"""
import signal, time
def slow_stream():
    data = cbic.encode(frame[:128, :256], effort="thesis")
    os.environ["CBIC_KERNELS"] = "portable"
    return data
stack, cancel = np.stack([frame + k for k in range(32)]), cbic.Cancel()
{setup}
signal.signal(signal.SIGVTALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
before = time.process_time()
try:
    {call}
except KeyboardInterrupt:
    print(time.process_time() - before < 1.3, cancel.is_set(), os.listdir())
print(cbic.decode(cbic.encode(frame[:9, :9])).shape)
"""
    with start(code, tmp_path) as process:
        assert process.stdout.read().splitlines() == ["True False []", "(9, 9)"]


def test_a_forked_child_goes_on_coding(camera_library):
    code = f"""
import threading
library = cbic.Library({str(camera_library.path)!r})
large, encoder = np.tile(frame, (2, 2)), cbic.RowEncoder(library)
data, first = cbic.encode(large, library), encoder.push(frame[:400])
busy = threading.Thread(target=cbic.encode, args=(large, library, "high"))
busy.start()
child = os.fork()
rows = cbic.decode(first + encoder.push(frame[400:]) + encoder.finish(), library)
same = cbic.encode(large, library) == data and (cbic.decode(data, library) == large).all()
os.write(1, f"{{same and (rows == frame).all()}}\\n".encode())
os.waitpid(child, 0) if child else os._exit(0)
"""
    assert output_of(code) == ["True", "True"]


def test_each_limit_is_refused_within_a_cap_on_memory_and_time():
    code = """
from cbic_analysis import RRA, StructureFinder
import psutil
room = psutil.Process().memory_info().vms + (300 << 20)
resource.setrlimit(resource.RLIMIT_AS, (room, room))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
def endless(*shape):
    return np.broadcast_to(np.uint8(0), shape)
points = np.random.default_rng(0).random((1000, 40))
for call in [
    lambda: cbic.encode(endless(2**22, 2**22 + 1)),
    lambda: cbic.RowEncoder().push(endless(2**22, 2**22 + 1)),
    lambda: cbic.RowEncoder(block_rows=2**43).push(frame),
    lambda: cbic.encode(endless(2**20, 2**20)),
    lambda: cbic.build_library([frame], "never.cbl", "thesis", patches=2**31 + 1),
    lambda: StructureFinder().fit(points),
    lambda: RRA(3, max_candidates=10**9).fit(points),
    lambda: RRA(n_shapes=5).fit(points[:100]),
]:
    try:
        call()
    except (ValueError, MemoryError) as error:
        print(error)
"""
    causes = [*["limit of 2^44"] * 3, "allocate", "from 1 to", "up to 32", "4 GiB", "too long"]
    for cause, message in zip(causes, output_of(code), strict=True):
        assert cause in message
