import re
from pathlib import Path

import numpy as np
from known_answers import mislabelled, rigid_tracks, subspace_points

PAGE = Path(__file__).parents[2] / "docs" / "methods.md"


def test_the_examples_run(tmp_path, monkeypatch, random):
    monkeypatch.chdir(tmp_path)
    tracks, motions = rigid_tracks(random, (60, 40))
    np.save("tracks.npy", tracks)
    np.save("image.npy", random.normal(size=(64, 64)))
    pixels, people, _ = subspace_points(random, 600, [3] * 4, each=10)
    np.savez("faces.npz", images=pixels.reshape(-1, 30, 20), labels=people)
    np.savez(
        "canadian_weather.npz",
        precipitation=random.gamma(2, size=(35, 365)),
        stations=np.arange(35).astype(str),
    )
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.S)), names)
    assert mislabelled(motions, names["motions"]) == 0
    assert names["accuracy"] == 1
