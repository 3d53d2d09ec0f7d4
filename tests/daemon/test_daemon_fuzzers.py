"""The fuzzers' targets, on seeded bytes. Each asserts for itself that nothing is amiss."""

from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest

from cbic_protocol import Code


@pytest.fixture
def codes_from(monkeypatch, random):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "fuzz")

    def run(module, *arguments):
        with closing(import_module(module).Target(*arguments)) as target:
            return {code for _ in range(400) for code in target(random.bytes(256))}

    return run


@pytest.mark.filterwarnings("ignore")
def test_requests(codes_from):
    assert codes_from("daemon_requests") >= {0, Code.ARGUMENT, Code.MALFORMED, Code.OVERSIZED}


def test_replies(codes_from, folder):
    assert codes_from("daemon_replies", f"ipc://{folder}/absent") >= {0, Code.MALFORMED}
