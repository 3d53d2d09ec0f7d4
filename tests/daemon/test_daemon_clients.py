import asyncio
import itertools
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from daemons import wait_until
from frames import assert_identical, camera_frames

import cbic
from cbic_protocol import AsyncClient, Client, Code, DeadlineError, Error

FRAMES = camera_frames(30, shape=(200, 200))
FRAME = FRAMES[0]


@pytest.fixture(scope="module")
def streams():
    return [cbic.encode(frame) for frame in FRAMES]


def from_one_buffer(frames):
    buffer = np.empty_like(frames[0])
    for buffer[:] in frames:
        yield buffer


def test_map_keeps_order_even_if_the_source_reuses_its_buffer(client, streams):
    assert list(client.map("encode", from_one_buffer(FRAMES))) == streams
    corners = client.map("decode", streams, region=np.s_[:3, :3])
    assert_identical(np.array(list(corners)), np.array(FRAMES)[:, :3, :3])


def test_map_reads_no_further_ahead_than_its_window(client):
    taken = itertools.count()
    results = client.map("encode", (FRAME for _ in taken), window=3)
    assert len(list(itertools.islice(results, 5))) == 5
    assert next(taken) <= 5 + 3


def test_map_raises_a_failure_in_its_turn(client, streams):
    results = client.map("decode", [streams[0], b"not a stream at all", streams[1]])
    assert_identical(next(results), FRAME)
    with pytest.raises(Error, match="not a cbic stream"):
        next(results)


def test_map_occupies_every_worker(start_server, gate):
    with Client(start_server(workers=3).endpoint) as client, ThreadPoolExecutor() as pool:
        results = pool.submit(list, client.map("cluster", np.eye(9), method="gate"))
        wait_until(lambda: len(gate.started) == 3)
        gate.opened.set()
        assert_identical(np.array([r.labels for r in results.result()]), np.eye(9))


def test_map_survives_a_queue_smaller_than_its_window(start_daemon, streams):
    with start_daemon("--max-queue", "200KB").client() as client:
        assert list(client.map("encode", FRAMES, window=10)) == streams


def test_threads_may_share_a_client(client, streams):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(client.encode, FRAMES)) == streams


def test_a_client_waits_for_its_daemon_and_sends_nothing_stale(folder, start_server):
    endpoint = f"ipc://{folder}/socket"
    with Client(endpoint, timeout=1) as hasty, Client(endpoint) as patient:
        with pytest.raises(DeadlineError, match="no daemon at ipc://"):
            hasty.encode(FRAME)
        with ThreadPoolExecutor() as pool:
            early = pool.submit(patient.libraries)
            start_server()
            assert early.result()[0]["name"] == "builtin"
        assert hasty.status()["received"] == 2


def test_a_late_reply_is_not_taken_for_the_next(start_daemon, streams):
    daemon = start_daemon()
    with daemon.client(timeout=1) as client:
        client.status()
        daemon.process.send_signal(signal.SIGSTOP)
        with pytest.raises(TimeoutError, match="no reply"):
            client.encode(FRAMES[0])
        daemon.process.send_signal(signal.SIGCONT)
        assert client.encode(FRAMES[1]) == streams[1]


def test_requests_lost_with_a_daemon_are_sent_to_the_next(start_daemon, streams):
    daemon = start_daemon()

    def frames():
        for number, frame in enumerate(FRAMES):
            if number == 10:
                daemon.process.send_signal(signal.SIGSTOP)
            if number == 13:
                daemon.restart()
            yield frame

    with daemon.client() as client:
        assert list(client.map("encode", frames(), window=20)) == streams


def test_a_timeout_stops_the_daemons_work(start_server, gate):
    with Client(start_server().endpoint, timeout=0.5) as client:
        with pytest.raises(DeadlineError):
            next(client.map("cluster", [FRAME], method="gate", tag="slow"))
        assert wait_until(lambda: gate.cancelled) == ["slow"]


EXITS = {
    "never closed": "client.encode(np.zeros((600, 600)))",
    "in the middle of a map": "m = client.map('encode', np.zeros((50, 300, 300))); next(m)",
    "with no daemon": """
lost = Client(sys.argv[1] + '-absent', 0.05)
with suppress(TimeoutError): lost.encode(np.zeros((600, 600)))""",
    "after a fork": """
client.encode(np.zeros((600, 600)))
if not os.fork():
    try: client.status()
    except Error as error: assert 'fork' in str(error)
    else: raise AssertionError
    Client(sys.argv[1]).encode(np.zeros((600, 600)))
    sys.exit()
assert os.wait()[1] == 0
client.status()""",
    "asyncio, never closed": "a = AsyncClient(sys.argv[1]); asyncio.run(a.status())",
}


@pytest.mark.parametrize("case", EXITS)
def test_a_process_exits_cleanly(daemon, case):
    script = f"""
import asyncio, os, sys, numpy as np
from contextlib import suppress
from cbic_protocol import *
client = Client(sys.argv[1])
{EXITS[case]}"""
    command = [sys.executable, "-Wignore::DeprecationWarning", "-c", script, daemon.endpoint]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert (result.returncode, result.stderr) == (0, "")


def test_misuse_names_its_cause(client):
    for endpoint in ("localhost:5555", "ipc://" + "x" * 200):
        with pytest.raises(Error, match=endpoint):
            Client(endpoint)
    with pytest.raises(Error, match="map takes one of"):
        next(client.map("status", [1]))
    client.close()
    with pytest.raises(Error, match="closed") as raised:
        client.status()
    assert pickle.loads(pickle.dumps(raised.value)).code == Code.DISCONNECTED


def test_asyncio_calls_maps_and_streams(daemon, streams):
    async def frames():
        for frame in from_one_buffer(FRAMES):
            yield frame

    async def main():
        async with AsyncClient(daemon.endpoint) as client:
            assert await asyncio.gather(*map(client.encode, from_one_buffer(FRAMES))) == streams
            assert [data async for data in client.map("encode", frames())] == streams
            with pytest.raises(Error, match="not a cbic stream"):
                await client.decode(b"not a stream at all")
            with client.row_encoder() as encoder:
                data = await encoder.push(FRAME) + await encoder.finish()
            assert_identical(await client.decode(data), FRAME)

    asyncio.run(main())


def test_asyncio_backs_off_and_outlives_a_restart(start_daemon, streams):
    daemon = start_daemon("--max-queue", "200KB")

    async def main():
        async with AsyncClient(daemon.endpoint) as client:
            await client.status()
            daemon.process.send_signal(signal.SIGSTOP)
            results = asyncio.gather(*map(client.encode, FRAMES))
            await asyncio.to_thread(daemon.restart)
            assert await results == streams

    asyncio.run(main())


def test_asyncio_cancelling_and_timing_out_stop_the_work(start_server, gate):
    endpoint = start_server().endpoint

    async def main():
        async with AsyncClient(endpoint) as client, AsyncClient(endpoint, 0.3) as hasty:
            task = asyncio.create_task(client.cluster(FRAME, "gate", tag="cancelled"))
            await asyncio.to_thread(wait_until, lambda: gate.started)
            task.cancel()
            await asyncio.to_thread(wait_until, lambda: gate.cancelled)
            with pytest.raises(DeadlineError):
                await hasty.cluster(FRAME, "gate", tag="late")

    asyncio.run(main())
    wait_until(lambda: gate.cancelled == ["cancelled", "late"])
