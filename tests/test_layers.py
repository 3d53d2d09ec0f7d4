"""Each package imports only from those before it."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = [
    "bindings/cbic",
    "protocol/cbic_protocol",
    "analysis/cbic_analysis",
    "daemon/cbic_daemon",
    "tools/cbic_tools",
]
NAMES = [Path(package).name for package in PACKAGES]


def imported_by(package):
    for path in (ROOT / package).rglob("*.py*"):
        for node in ast.walk(ast.parse(path.read_text() if path.suffix != ".pyc" else "")):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.split(".")[0]


@pytest.mark.parametrize("place", range(len(PACKAGES)), ids=NAMES)
def test_imports_go_one_way(place):
    ours = set(imported_by(PACKAGES[place])) & set(NAMES)
    assert NAMES[place] in ours and ours <= set(NAMES[: place + 1])


def test_the_protocol_imports_no_c():
    assert not {"cbic", "cffi"} & set(imported_by("protocol/cbic_protocol"))


def test_the_codec_includes_nothing_of_the_analysis_loops():
    analysis = {path.name for path in (ROOT / "csrc/analysis").rglob("*.h")}
    sources = "".join(path.read_text() for path in (ROOT / "csrc/src").rglob("*.[ch]"))
    included = {Path(name).name for name in re.findall(r'#include "(.+)"', sources)}
    assert "cbic.h" in included and not included & analysis
