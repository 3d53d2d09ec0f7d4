import json
import stat
import subprocess
import sys

import imagecodecs
import numpy as np
import pytest
from frames import camera_frames

import cbic
from cbic_tools.errors import UsageError
from cbic_tools.images import Image
from cbic_tools.replay import Contender, replay


def command(*words, status=0):
    words = [sys.executable, "-m", "cbic_tools", *map(str, words)]
    result = subprocess.run(words, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result.stdout if status == 0 else result.stderr


@pytest.fixture
def folder(tmp_path):
    frames = tmp_path / "frames"
    frames.mkdir()
    for number, frame in enumerate(camera_frames(3, shape=(40, 60))):
        (frames / f"{number} $x_$.png").write_bytes(imagecodecs.png_encode(frame))
    (frames / "README.txt").write_text("Taken on a clear night.")
    return frames


def is_drawn(path):
    return imagecodecs.png_decode(path.read_bytes())[..., :3].std() > 5


def test_build_keeps_private_frames_private(folder, tmp_path):
    folder.chmod(0o700)
    assert "3 frames" in command(
        "build", folder, "-o", tmp_path / "sky", "-e", "thesis", "--context", "3x5"
    )
    assert stat.S_IMODE((tmp_path / "sky.cbl").stat().st_mode) == 0o600
    assert "exists" in command("build", folder, "-o", tmp_path / "sky", status=1)


def test_replay_reports_what_the_codec_does(folder, camera_library, tmp_path):
    picture = tmp_path / "speed.png"
    report = json.loads(
        command("replay", folder, "-l", camera_library.path, "--json", "--plot", picture)
    )
    rows = {row["codec"]: row for row in report["codecs"]}
    frames = camera_frames(3, shape=(40, 60))
    assert rows["cbic fast"]["bytes"] == sum(
        len(cbic.encode(f, camera_library)) for f in frames
    )
    assert rows["JPEG-LS"]["bytes"] == sum(len(imagecodecs.jpegls_encode(f)) for f in frames)
    assert min(rows[f"JPEG XL e{e}"]["size_over_best_jpeg_xl"] for e in (3, 7, 9)) == 1
    assert report["library"]["bytes"] == camera_library.size
    assert "frames_to_repay" in report["library"]
    assert is_drawn(picture)
    assert "exists" in command("replay", folder, "--plot", picture, status=1)


def test_replay_says_which_peers_cannot_take_the_data(tmp_path):
    np.save(tmp_path / "a.npy", camera_frames(1)[0] / np.float32(7))
    table = command("replay", tmp_path).splitlines()
    assert [line.split()[0] for line in table if "cannot store" in line] == ["PNG", "JPEG-LS"]


def test_replay_notices_a_wrong_pixel():
    faulty = Contender("faulty", lambda image: cbic.encode(image.pixels + 1), cbic.decode)
    with pytest.raises(UsageError, match="exactly"):
        replay([Image("frame", np.zeros((9, 9)))], [faulty], [], 1)


def test_a_sweep_gains_from_more_patches(folder, tmp_path):
    np.save(tmp_path / "test.npy", camera_frames(1, seed=9, shape=(30, 50))[0])
    words = [
        "replay",
        tmp_path / "test.npy",
        "--sweep",
        folder,
        "--plot",
        tmp_path / "sweep.png",
    ]
    rows = json.loads(command(*words, "--json"))["sweep"]
    for context in ("3x5", "4x7", "5x9"):
        costs = [row["bits_per_sample"] for row in rows if row["context"] == context]
        assert len(costs) == 5
        assert costs[-1] < costs[0]
    assert is_drawn(tmp_path / "sweep.png")


def test_explain_draws_any_plane_and_changes(folder, tmp_path):
    first, second, _ = sorted(folder.glob("*.png"))
    command("explain", first, "-r", second, "--pixel", "5,7", "-o", tmp_path / "a.png")
    np.save(tmp_path / "bands.npy", np.stack(camera_frames(3), -1).astype("f4"))
    command(
        "explain", tmp_path / "bands.npy", "--plane", 2, "-e", "high", "-o", tmp_path / "b.png"
    )
    assert is_drawn(tmp_path / "a.png")
    assert is_drawn(tmp_path / "b.png")
    for words, cause in [(["--pixel", "40,0"], "outside"), (["--plane", 1], "--plane")]:
        assert cause in command("explain", first, "-o", tmp_path / "c.png", *words, status=1)
    assert not (tmp_path / "c.png").exists()
