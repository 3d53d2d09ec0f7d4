import re
from pathlib import Path

import numpy as np
import pytest

import cbic_analysis
from cbic_protocol import Code, Error

SPECIFICATION = (Path(__file__).parents[2] / "protocol" / "SPECIFICATION.md").read_text()


@pytest.fixture
def points(random):
    x = random.uniform(-1, 1, (2, 60))
    lines = np.dstack([x, x * [[0.9], [-0.4]] + random.normal(0, 0.005, x.shape)])
    return np.vstack([*lines, random.uniform(-1, 1, (60, 2))])


def test_the_default_finds_structures(client, points):
    reply = client.cluster(points, shapes="line", random_state=np.int64(4))
    local = cbic_analysis.StructureFinder(random_state=4).fit(points)
    assert np.array_equal(reply.labels, local.labels_)
    assert len(reply.shapes) == 2
    assert repr([cbic_analysis.Shape(**fields) for fields in reply.shapes]) == repr(
        local.shapes_
    )


@pytest.mark.parametrize("method", cbic_analysis.METHODS)
def test_every_method_gives_what_it_gives_in_process(client, random, method):
    points = random.uniform(-1, 1, (60, 4)).astype(">f4")
    seeded = "random_state" in cbic_analysis.METHODS[method].build().get_params()
    parameters = {"random_state": 3} if seeded else {}
    local = cbic_analysis.cluster(points, method, parameters)
    reply = client.cluster(points, method, **parameters)
    assert vars(reply).keys() == local.keys()
    assert np.array_equal(reply.labels, local["labels"])
    (listed,) = re.findall(rf"^\|[^|]*`{method}`[^|]*\|([^|]*)\|$", SPECIFICATION, re.M)
    assert {"**labels**", *re.findall(r"[\w*]+", listed)} == {
        f"**{name}**" if isinstance(value, np.ndarray) else name
        for name, value in vars(reply).items()
    }


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"shapes": "blob"}, "'blob'"),
        ({"shapes": "plane"}, "3 dimensions"),
        ({"threshold": 1}, "no parameter 'threshold'"),
        ({"method": "rra", "n_shapes": 9}, "too long"),
    ],
)
def test_a_refusal_names_its_cause(client, points, parameters, cause):
    with pytest.raises(Error, match=cause) as raised:
        client.cluster(points, **parameters)
    assert raised.value.code == Code.ARGUMENT


def test_a_deadline_frees_the_worker(start_daemon, points):
    daemon = start_daemon("--workers", "1")
    with daemon.client() as patient, daemon.client(timeout=0.5) as hasty:
        patient.cluster(points)
        # Each takes the worker for about a minute, unless it is stopped.
        for _ in range(3):
            with pytest.raises(Error):
                hasty.cluster(points, "rra", n_shapes=3, max_candidates=4000)
        assert patient.cluster(points).labels.max() == 1
