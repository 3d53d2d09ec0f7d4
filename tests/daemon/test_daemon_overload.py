from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from daemons import wait_until
from frames import assert_identical, camera_frames
from raw_client import RawClient, array_part

import cbic
import cbic_analysis
from cbic_daemon import scheduler
from cbic_protocol import BusyError, Client, Code, DeadlineError, Error

FRAME = camera_frames(1)[0]


def send_gated(raw, tag=None, size=1, **fields):
    values = {"method": "gate", "parameters": {"tag": tag}}
    return raw.send(
        "cluster", values, [array_part("points", "|u1", size)], [bytes(size)], **fields
    )


def outcomes(raw, count):
    """The error code, or 0, by request id."""
    headers = [raw.receive()[0] for _ in range(count)]
    return {header["id"]: header.get("error", {"code": 0})["code"] for header in headers}


@pytest.mark.parametrize(
    ("failure", "code"),
    [
        (ValueError("too few points"), Code.ARGUMENT),
        (MemoryError(), Code.MEMORY),
        (KeyError("a fault"), Code.INTERNAL),
        (SystemExit(3), Code.INTERNAL),
    ],
)
def test_a_failing_job_costs_no_worker(start_server, monkeypatch, failure, code):
    def fail(*_):
        raise failure

    monkeypatch.setattr(cbic_analysis, "cluster", fail)
    with Client(start_server().endpoint) as client:
        for _ in range(10):
            with pytest.raises(Error) as raised:
                client.cluster(FRAME)
            assert raised.value.code == code
        assert client.encode(FRAME) == cbic.encode(FRAME)


def test_long_jobs_do_not_stall_another_client(start_server, gate):
    endpoint = start_server().endpoint
    with RawClient(endpoint) as hog, Client(endpoint) as client:
        for _ in range(10):
            send_gated(hog)
        wait_until(lambda: client.status()["queue"]["waiting"] == 9)
        assert_identical(client.decode(client.encode(FRAME)), FRAME)
        assert len(gate.started) == 1


def test_clients_take_turns(start_server, gate, monkeypatch):
    monkeypatch.setattr(scheduler, "LONG_JOB_SECONDS", 1e9)
    endpoint = start_server().endpoint
    with RawClient(endpoint) as first, RawClient(endpoint) as second:
        for raw, tag, count in ((first, "a", 6), (second, "b", 3)):
            for _ in range(count):
                send_gated(raw, tag)
            raw.call("status")
            wait_until(lambda: gate.started)
        gate.opened.set()
        assert not any(outcomes(first, 6).values())
    assert "".join(gate.started) == "aabababaa"


def test_a_client_over_its_share_is_told_at_once_and_others_find_room(start_server, gate):
    endpoint = start_server(max_queue=1_000_000).endpoint
    with RawClient(endpoint) as hog, Client(endpoint) as client:
        sent = [send_gated(hog, size=100_000) for _ in range(20)]
        assert outcomes(hog, 16) == dict.fromkeys(sent[4:], Code.BUSY)
        assert client.encode(FRAME) == cbic.encode(FRAME)
        assert client.status()["queue"]["bytes"] <= 500_000
        gate.opened.set()
        assert outcomes(hog, 4) == dict.fromkeys(sent[:4], 0)


def test_a_client_backs_off_until_there_is_room(start_server, gate):
    endpoint = start_server(max_queue=100_000).endpoint
    with RawClient(endpoint) as hog, Client(endpoint) as client, ThreadPoolExecutor() as pool:
        send_gated(hog, size=90_000)
        wait_until(lambda: gate.started)

        def refusals():
            return hog.call("status")[0]["values"]["errors"].get(str(Code.BUSY), 0)

        with Client(endpoint, timeout=1) as hasty, pytest.raises(BusyError, match="is full"):
            hasty.encode(FRAME)
        before = refusals()
        assert 1 <= before <= 12
        result = pool.submit(client.encode, FRAME)
        wait_until(lambda: refusals() > before + 1)
        gate.opened.set()
        assert result.result() == cbic.encode(FRAME)


def test_deadlines_stop_running_and_waiting_work(start_server, gate):
    with RawClient(start_server().endpoint) as raw:
        sent = [
            send_gated(raw, "running", timeout=0.5),
            send_gated(raw, "waiting", timeout=0.1),
        ]
        assert outcomes(raw, 2) == dict.fromkeys(sent, Code.DEADLINE)
    assert gate.started == gate.cancelled == ["running"]


def test_the_daemons_own_deadline_stops_the_codec(start_server, random):
    image = random.integers(0, 50, (6000, 6000), np.uint8)
    with Client(start_server(max_seconds=0.001).endpoint) as client:
        with pytest.raises(DeadlineError, match=r"not done within 0\.001 s"):
            client.encode(image)
        assert "encode" not in client.status()["served"]


def test_withdrawing_stops_only_that_clients_request(start_server, gate):
    endpoint = start_server(workers=2).endpoint
    with RawClient(endpoint) as first, RawClient(endpoint) as second:
        assert send_gated(first, "first") == send_gated(second, "second") == 1
        wait_until(lambda: len(gate.started) == 2)
        first.send("withdraw", {"request": 1})
        assert outcomes(first, 2) == {1: Code.WITHDRAWN, 2: 0}
        gate.opened.set()
        assert outcomes(second, 1) == {1: 0}


def test_a_dead_clients_work_is_dropped(start_server, gate):
    endpoint = start_server().endpoint
    with Client(endpoint) as client:
        with RawClient(endpoint) as raw:
            send_gated(raw, timeout=0.5)
            for _ in range(20):
                send_gated(raw)
            raw.call("status")
        wait_until(lambda: not client.status()["queue"]["bytes"])
    assert len(gate.started) == 1


def test_a_client_that_does_not_read_is_held_to_a_bound_and_loses_nothing(start_daemon):
    daemon = start_daemon("--max-unread", "3MB")
    data = cbic.encode(np.zeros((1000, 1000), np.uint8))
    with RawClient(daemon.endpoint, rcvhwm=1) as deaf, daemon.client() as client:
        sent = [
            deaf.send("decode", parts=[{"name": "data"}], frames=[data]) for _ in range(100)
        ]
        wait_until(lambda: client.status()["queue"]["unread_bytes"] >= 3e6)
        for _ in range(50):
            assert_identical(client.decode(client.encode(FRAME)), FRAME)
        assert client.status()["queue"]["unread_bytes"] < 5.2e6
        answered = outcomes(deaf, 100)
        assert sorted(answered) == sent
        assert set(answered.values()) <= {0, Code.BUSY}
        assert client.status()["undelivered"] == 0


def test_a_client_that_does_not_read_cannot_prevent_the_exit(start_daemon):
    daemon = start_daemon("--max-unread", "1MB", "--grace-seconds", 0.2)
    data = cbic.encode(np.zeros((1000, 1000), np.uint8))
    with daemon.client() as client, RawClient(daemon.endpoint, rcvhwm=1) as deaf:
        for _ in range(100):
            deaf.send("decode", parts=[{"name": "data"}], frames=[data])
        wait_until(lambda: client.status()["queue"]["unread_bytes"] >= 1e6)
        daemon.process.terminate()
        assert daemon.process.wait(30) == 0


def test_stopping_finishes_accepted_work_and_takes_no_more(start_server, gate):
    server = start_server()
    with RawClient(server.endpoint) as raw:
        sent = [send_gated(raw) for _ in range(5)]
        raw.call("status")
        server.stop()
        wait_until(lambda: raw.call("status")[0]["values"]["stopping"])
        late = send_gated(raw)
        assert outcomes(raw, 1) == {late: Code.STOPPING}
        gate.opened.set()
        server.thread.join()
        assert outcomes(raw, 5) == dict.fromkeys(sent, 0)


def test_stopping_twice_cancels_the_work(start_server, gate):
    server = start_server()
    with RawClient(server.endpoint) as raw:
        sent = [send_gated(raw) for _ in range(3)]
        raw.call("status")
        server.stop()
        server.stop()
        assert outcomes(raw, 3) == dict.fromkeys(sent, Code.STOPPING)
