"""Runs the command, in this process or in one of its own."""

import contextlib
import io
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import tifffile
from frames import camera_frames

from cbic_tools.cli import main

COMMAND = [sys.executable, "-m", "cbic_tools"]


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def run(*words, status=0):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        outcome = Outcome(main([str(word) for word in words]), out.getvalue(), err.getvalue())
    assert outcome.status == status, outcome
    return outcome


@contextlib.contextmanager
def started(*words, wrapper=(), **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [*wrapper, *COMMAND, *map(str, words)], **pipes, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def info(path):
    return json.loads(run("info", "--json", path).out)


def listed(archive, *options):
    return [
        json.loads(line) for line in run("list", "--json", archive, *options).out.splitlines()
    ]


def archived_count(archive):
    manifest = archive / "twins" / "manifest.jsonl"
    return manifest.read_bytes().count(b'"type":"file"') if manifest.exists() else 0


def flip(path, position):
    content = bytearray(path.read_bytes())
    content[position] ^= 0x10
    path.write_bytes(content)


def save_frames(folder, count, seed=0, shape=(64, 80)):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(camera_frames(count, seed, shape)):
        tifffile.imwrite(folder / f"{number:04}.tif", frame)
    return folder


def snapshot(root):
    """Everything that a restore promises, for each path."""
    found = {}
    for path in [root, *root.rglob("*")]:
        facts = path.lstat()
        if path.is_symlink():
            content = os.readlink(path)  # noqa: PTH115
        else:
            content = path.read_bytes() if path.is_file() else None
        found[Path(path).relative_to(root)] = (content, facts.st_mode, facts.st_mtime_ns)
    return found
