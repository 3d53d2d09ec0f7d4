"""If one of these fails, users' data no longer opens. Mend the code, never the files."""

import pytest
from golden_streams import FOLDER, SUMS, decoded, facts_of

import cbic

RELEASED_BUILTINS = ["79a7daf02903df79"]


@pytest.mark.parametrize("name", SUMS)
def test_a_golden_stream_decodes(name, monkeypatch):
    monkeypatch.setenv("CBIC_LIBRARY_PATH", str(FOLDER))
    array = decoded(name, lambda data, reference: cbic.decode(data, reference=reference))
    assert facts_of(array) == SUMS[name]


@pytest.mark.parametrize("library_id", RELEASED_BUILTINS)
def test_a_released_built_in_library_is_still_there(library_id):
    assert cbic.Library.builtin(library_id).id == library_id
