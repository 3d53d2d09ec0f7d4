"""Each refusal comes before the memory is taken."""

import resource

import numpy as np
import psutil
import pytest

import cbic
from cbic_protocol import Code, Error, messages

HUGE = np.broadcast_to(np.uint8(0), (1 << 20, 1 << 20))
NESTED = [[[[[0]]]]]


def zeros(*shape):
    return np.zeros(shape, np.uint8)


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.uint8).reshape(shape)


REFUSALS = {
    "image has 1,099,511,627,776 bytes": lambda c: c.encode(HUGE),
    "the header has": lambda c: c.encode(zeros(1), library="x" * 70_000),
    "the request has": lambda c: c.encode(zeros(33 << 20)),
    "the decoded image has": lambda c: c.decode(cbic.encode(zeros(33, 1 << 20))),
    "must keep has 34,603,008": lambda c: c.frame_decoder().push(cbic.encode(zeros(33 << 20))),
    "must keep has 85,": lambda c: c.row_encoder(block_rows=1 << 31).push(zeros(1, 40)),
    "must keep has 1,099,": lambda c: c.row_encoder().push(zeros(0, 1 << 40)),
    "hold no samples": lambda c: c.row_encoder().push(zeros(1 << 43, 0)),
    "at most 4 deep": lambda c: c.cluster(ramp(9, 2), "bregman-kmeans", init=NESTED),
    "cannot be sent": lambda c: c.cluster(ramp(9, 2), random_state=1 << 70),
    "n_shapes is 2,147,483,647": lambda c: c.cluster(ramp(9, 2), "msv", n_shapes=2**31 - 1),
    "up to 32 dimensions": lambda c: c.cluster(ramp(9, 33)),
    "candidates would need": lambda c: c.cluster(
        np.random.default_rng(0).random((900, 3)), "rra", shape="plane", max_candidates=1 << 30
    ),
    "k-means would need": lambda c: c.cluster(
        ramp(10**6, 1), "bregman-kmeans", n_clusters=10**6
    ),
    "mixture would need": lambda c: c.cluster(ramp(10**5, 1), "beta-mixture", n_clusters=10**4),
    "ALC on all pairs": lambda c: c.cluster(ramp(10**5, 1), "alc", max_samples=None),
    "too many for ALC": lambda c: c.cluster(ramp(9, 101), "alc"),
    "33 subspaces are too many": lambda c: c.cluster(ramp(99, 3), "gpca", n_clusters=33),
    "21 motions are too many": lambda c: c.cluster(ramp(99, 4), "motions", n_clusters=21),
    "mixture of 3,300 points": lambda c: c.cluster(ramp(3300, 3100), "bregman-mixture"),
    "axes of 3,300 points": lambda c: c.cluster(ramp(3300, 3100), "gmeans"),
}


@pytest.fixture
def capped(daemon, client):
    """The daemon may map one more GiB."""
    client.cluster(ramp(20, 2), "bregman-mixture")  # loads the analysis package
    pid, before = daemon.process.pid, resource.getrlimit(resource.RLIMIT_AS)
    cap = psutil.Process(pid).memory_info().vms + (1 << 30)
    resource.prlimit(pid, resource.RLIMIT_AS, (cap, before[1]))
    yield client
    resource.prlimit(pid, resource.RLIMIT_AS, before)


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_needs_little_memory(capped, cause):
    with pytest.raises(Error, match=cause) as raised:
        REFUSALS[cause](capped)
    assert raised.value.code in (Code.ARGUMENT, Code.OVERSIZED)


def test_a_job_that_finds_no_memory_fails_alone(capped):
    with pytest.raises(Error) as raised:
        capped.cluster(ramp(20_000, 1), "alc", max_samples=None, distortion=1)
    assert raised.value.code == Code.MEMORY
    assert capped.encode(ramp(9, 9)) == cbic.encode(ramp(9, 9))


def test_results_too_large_for_a_header_are_not_made_into_lists():
    with pytest.raises(Error, match="the header has") as raised:
        messages.pack_header({"values": {"bases": [HUGE]}}, messages.MAX_REPLY_HEADER_BYTES)
    assert raised.value.code == Code.OVERSIZED
