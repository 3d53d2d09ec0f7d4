"""Kills, signals, full disks and forks."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import zmq
from daemons import COMMAND, wait_until
from frames import assert_identical, camera_frames
from raw_client import RawClient, array_part

import cbic
from cbic_daemon import clustering
from cbic_protocol import Client, Code, Error

FRAMES = camera_frames(8, shape=(100, 120))
KILLS = int(os.environ.get("DAEMON_KILLS", 3))


def send_long_job(raw, random):
    """It would take minutes."""
    pixels = random.bytes(3000 * 3000)
    raw.send("encode", {"effort": "thesis"}, [array_part("image", "|u1", 3000, 3000)], [pixels])
    wait_until(lambda: raw.call("status")[0]["values"]["queue"]["running"])


def test_a_killed_daemon_never_gives_a_wrong_answer(start_daemon, random):
    daemon, done = start_daemon(), threading.Event()
    streams = [cbic.encode(frame) for frame in FRAMES]

    def images(client):
        assert list(client.map("encode", FRAMES)) == streams
        assert_identical(np.array(list(client.map("decode", streams))), np.array(FRAMES))

    def rows(client):
        encoder = client.row_encoder(block_rows=70)
        data = b"".join([*map(encoder.push, FRAMES), encoder.finish()])
        assert_identical(cbic.decode(data), np.concatenate(FRAMES))

    def film(client):
        encoder, decoder = client.frame_encoder(), cbic.FrameDecoder()
        for frame in FRAMES:
            assert_identical(decoder.push(encoder.push(frame)), frame)

    def keep_at(work):
        with daemon.client() as client:
            while not done.is_set():
                try:
                    work(client)
                except Error as error:
                    assert error.code in (Code.UNKNOWN_CHANNEL, Code.DISCONNECTED)
            work(client)

    with ThreadPoolExecutor(3) as pool:
        loads = [pool.submit(keep_at, work) for work in (images, rows, film)]
        try:
            for pause in random.uniform(0, 0.4, KILLS):
                time.sleep(pause)
                daemon.restart()
        finally:
            done.set()
        for load in loads:
            load.result()


@pytest.mark.parametrize(("number", "grace"), [(signal.SIGINT, 3600), (signal.SIGTERM, 0.1)])
def test_a_signal_ends_a_long_job(start_daemon, random, number, grace):
    daemon = start_daemon("--grace-seconds", grace)
    with RawClient(daemon.endpoint) as raw:
        send_long_job(raw, random)
        daemon.process.send_signal(number)
        assert raw.receive()[0]["error"]["code"] == Code.STOPPING
    assert daemon.process.wait(30) == 0


def test_a_step_that_cannot_be_cancelled_delays_no_reply_or_exit(start_server, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(clustering, "cluster", lambda *_: released.wait() and {})
    server = start_server()
    with RawClient(server.endpoint) as raw:
        header, _ = raw.call("cluster", {}, [array_part("points", "|u1")], [b"x"], timeout=0.1)
        assert header["error"]["code"] == Code.DEADLINE
    server.stop()
    server.thread.join(30)
    assert not server.thread.is_alive()
    released.set()


def test_ctrl_c_stops_a_waiting_client_and_its_work(start_server, gate):
    script = "import sys, cbic_protocol; cbic_protocol.Client(sys.argv[1], 3600).cluster([1])"
    command = [sys.executable, "-c", script, start_server().endpoint]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        wait_until(lambda: gate.started)
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
    assert wait_until(lambda: gate.cancelled)


@pytest.mark.parametrize("method", ["send", "recv"])
def test_ctrl_c_between_two_frames_leaves_the_client_usable(client, monkeypatch, method):
    client.status()
    real = getattr(zmq.Socket, method)

    def interrupted(*arguments, **options):
        monkeypatch.setattr(zmq.Socket, method, real)
        real(*arguments, **options)
        raise KeyboardInterrupt

    monkeypatch.setattr(zmq.Socket, method, interrupted)
    with pytest.raises(KeyboardInterrupt):
        client.encode(FRAMES[0])
    assert client.encode(FRAMES[1]) == cbic.encode(FRAMES[1])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_during_another_threads_call_does_not_hang(start_server, gate):
    with Client(start_server().endpoint) as client, ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.cluster, [7])
        wait_until(lambda: gate.started)
        if not (child := os.fork()):
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(20)
            try:
                client.status()
            except Error as error:
                client.close()
                os._exit(error.code)
            finally:
                os._exit(0)
        status = os.waitpid(child, 0)[1]
        gate.opened.set()
        assert os.waitstatus_to_exitcode(status) == Code.DISCONNECTED
        assert waiting.result().labels == [7]


def test_a_full_disk_refuses_only_new_libraries(start_daemon, camera_library, text_library):
    daemon, frame = start_daemon(), FRAMES[0]
    shutil.copy(camera_library.path, daemon.libraries)
    with daemon.client() as client:
        data = client.encode(frame, "camera")
        # No file may grow, the log included.
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
        shutil.copy(text_library.path, daemon.libraries)
        shutil.copy(camera_library.path, daemon.libraries / "copy.cbl")
        with pytest.raises(Error, match=r"cannot copy text\.cbl") as raised:
            client.encode(frame, "text")
        assert raised.value.code == Code.IO
        assert client.encode(frame, "copy") == data
        assert [path.stem for path in daemon.store.iterdir()] == [camera_library.id]
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, before)
        assert client.encode(frame, "text") == cbic.encode(frame, text_library)


def test_a_start_removes_only_drafts_that_were_abandoned(start_server, folder):
    store = folder / "store"
    store.mkdir()
    for name in (".old.part", ".new.part", "old.cbl"):
        (store / name).touch()
        if "old" in name:
            os.utime(store / name, (0, 0))
    start_server(libraries=folder, store=store)
    assert {path.name for path in store.iterdir()} == {".new.part", "old.cbl"}


def test_keygen_on_a_full_disk_leaves_no_key(tmp_path):
    result = subprocess.run(
        [*COMMAND, "keygen", tmp_path / "camera"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1 and "too large" in result.stderr
    assert not list(tmp_path.iterdir())
