import re
import subprocess
import sys
from pathlib import Path

from daemons import cbic_command

ROOT = Path(__file__).parents[2]


def test_the_clients_examples_run(daemon, tmp_path, monkeypatch):
    monkeypatch.setenv("CBIC_ENDPOINT", daemon.endpoint)
    page = (ROOT / "docs" / "daemon-clients.md").read_text()
    script = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    script += "assert np.array_equal(restored, frames)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=60)


def test_the_operators_page_and_the_unit_match_the_options():
    options = set(re.findall(r"\[--([a-z-]+) ", cbic_command("serve", "--help").stdout))
    page = (ROOT / "docs" / "daemon.md").read_text().partition("## Libraries")[0]
    assert set(re.findall(r"`--([a-z-]+)`", page)) == options
    unit = (ROOT / "daemon" / "cbic.service").read_text()
    used = {name.lower().replace("_", "-") for name in re.findall(r"=CBIC_(\w+)=", unit)}
    assert {"bind"} <= used <= options
