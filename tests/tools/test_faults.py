"""Kills, Ctrl-C and a full disk."""

import os
import random
import resource
import signal
import threading
import time

import numpy as np
import pytest
from cli_runs import run, save_frames, snapshot, started, wait_until
from frames import camera_frames

from cbic_tools.interrupting import interruptibly, uninterrupted


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a file that takes a while at `max`, by itself and in an archive."""
    folder = tmp_path_factory.mktemp("faults")
    (folder / "source").mkdir()
    np.save(folder / "source" / "a.npy", camera_frames(1, shape=(700, 700))[0])
    run("ingest", folder / "source", folder / "archive", "-e", "max", "-l", "builtin")
    (stored,) = (folder / "archive" / "files").iterdir()
    (folder / "a.cbic").write_bytes(stored.read_bytes())
    return folder


def commands(folder):
    return {
        "encode": ["encode", folder / "source" / "a.npy", "-e", "max", "-o", "out"],
        "decode": ["decode", folder / "a.cbic", "-o", "out"],
        "restore": ["restore", folder / "archive", "."],
    }


@pytest.mark.parametrize("command", ["encode", "decode", "restore"])
def test_ctrl_c_leaves_nothing_behind(command, folder, tmp_path):
    with started(*commands(folder)[command], cwd=tmp_path, start_new_session=True) as process:
        wait_until(lambda: any(tmp_path.iterdir()))
        os.killpg(process.pid, signal.SIGINT)
        _, errors = process.communicate()
    assert (process.returncode, errors) == (130, "")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["encode", "decode", "restore"])
def test_a_write_that_fails_leaves_nothing_behind(command, folder, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    with started(*commands(folder)[command], cwd=tmp_path, preexec_fn=limit) as process:
        _, errors = process.communicate()
    assert process.returncode == 1
    assert "File too large" in errors
    assert "Traceback" not in errors
    assert not any(tmp_path.iterdir())


def test_ctrl_c_abandons_a_call_into_another_library():
    release, main_thread = threading.Event(), threading.get_ident()

    def interrupt_and_block():
        signal.pthread_kill(main_thread, signal.SIGINT)
        release.wait()

    with pytest.raises(KeyboardInterrupt):
        interruptibly(interrupt_and_block, 1 << 30)
    release.set()
    with pytest.raises(ZeroDivisionError):
        interruptibly(lambda: 1 / 0, 1 << 30)


def test_ctrl_c_waits_for_the_end_of_an_uninterrupted_step():
    steps = []
    with pytest.raises(KeyboardInterrupt), uninterrupted():
        signal.raise_signal(signal.SIGINT)
        steps.append("last")
    assert steps == ["last"]


def test_an_ingest_and_its_workers_can_be_killed_at_any_moment(tmp_path):
    source, archive = save_frames(tmp_path / "source", 150), tmp_path / "archive"
    chance = random.Random(0)
    for awaited in ["lock", "manifest.jsonl", "libraries/*", "drafts/*", "files/*"]:
        with started("ingest", source, archive, "-l", "builtin", start_new_session=True) as job:
            wait_until(
                lambda p=awaited, job=job: any(archive.glob(p)) or job.poll() is not None
            )
            time.sleep(chance.uniform(0, 0.01))
            if job.poll() is None:
                os.killpg(job.pid, signal.SIGKILL)
            job.communicate()
    run("ingest", source, archive, "-l", "builtin")
    run("verify", archive, "--against", source)
    assert not list(archive.rglob("*.part"))
    run("restore", archive, tmp_path / "target")
    assert snapshot(tmp_path / "target") == snapshot(source)
