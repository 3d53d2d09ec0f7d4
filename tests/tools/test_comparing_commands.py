import csv
import json
import os
import re
import shlex
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from cli_runs import run
from frames import camera_frames, textures

TILES, KINDS = textures(4)
HOSTILE_NAMES = ["=1+1", "$\\nothing$", "line\nbreak", os.fsdecode(b"\xff\x1b[2J")]


def save_tiles(folder, tiles=TILES):
    folder.mkdir(parents=True)
    for number, tile in enumerate(tiles):
        if number % 2:
            imagecodecs.imwrite(folder / f"{number:02}.png", tile)
        else:
            planes = tile.transpose(2, 0, 1).astype("u2") * 257
            tifffile.imwrite(folder / f"{number:02}.tif", planes, photometric="rgb")


@pytest.fixture(autouse=True)
def tiles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_tiles(Path("tiles"))


def table(path):
    with Path(path).open(newline="", errors="surrogateescape") as file:
        return {row["path"]: int(row["group"]) for row in csv.DictReader(file)}


def ranked(*words, **options):
    return [
        json.loads(line)
        for line in run("similar", "--json", *words, **options).out.splitlines()
    ]


def test_a_folder_is_grouped_and_drawn():
    assert "16 images in 4 groups" in run("cluster", "tiles", "-o", "groups.csv").out
    assert list(table("groups.csv").values()) == KINDS.tolist()
    assert imagecodecs.imread("tiles.groups.png").std() > 0
    listing = run("cluster", "tiles", "-k", 2, "--measure", "ncd", "--plot", "tree.svg").out
    assert "in 2 groups" in listing and listing.count("  tiles/") == 16


@pytest.mark.parametrize("count", [1, 2, 70])
def test_any_number_of_images_is_drawn(count):
    save_tiles(Path("more"), textures(20)[0][:count])
    run("cluster", "more", "-o", "groups.csv")
    assert len(table("groups.csv")) == count


@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_stay_text_and_a_picture_is_not_its_own_input(monkeypatch):
    monkeypatch.chdir("tiles")
    for path, name in zip(sorted(Path().iterdir()), HOSTILE_NAMES, strict=False):
        path.rename(name)
    for _ in range(2):
        printed = run("cluster", ".", "--force").out
        assert "16 images" in printed and "\x1b" not in printed
    run("cluster", ".", "--force", "-o", "../groups.csv")
    assert {f"./{name}" for name in HOSTILE_NAMES} < table("../groups.csv").keys()
    assert "\x1b" not in run("similar", "=1+1", ".", "--plot", "../alike.png").out


def test_look_alikes_come_first_and_the_image_itself_is_left_out():
    best = ranked("tiles/05.png", "tiles", "-n", 3, "--plot", "alike.pdf")
    assert {row["path"] for row in best} == {"tiles/04.tif", "tiles/06.tif", "tiles/07.png"}
    assert Path("alike.pdf").read_bytes().startswith(b"%PDF")


def test_a_palette_image_is_compared_by_its_colours():
    tile = TILES[9] & 0xE0
    colours, indices = np.unique(tile.reshape(-1, 3), axis=0, return_inverse=True)
    palette = np.resize(colours.astype("u2") * 257, (256, 3)).T
    tifffile.imwrite("indexed.tif", indices.reshape(48, 48).astype("u1"), colormap=palette)
    np.save("tiles/copy.npy", tile)
    assert ranked("indexed.tif", "tiles")[0] == {"path": "tiles/copy.npy", "distance": 0}


def test_a_broken_file_is_named_and_the_rest_are_compared():
    Path("tiles/cut.png").write_bytes(Path("tiles/01.png").read_bytes()[:200])
    Path("tiles/notes.txt").write_text("no image")
    os.mkfifo("tiles/pipe")
    outcome = run("cluster", "tiles", status=1)
    assert "cut.png" in outcome.err and "notes.txt" in outcome.err
    assert "16 images in 4 groups" in outcome.out
    assert len(ranked("tiles/01.png", "tiles", "-n", 99, status=1)) == 15


@pytest.fixture
def acquisitions():
    before = camera_frames(1)[0]
    after = before // 16
    after[40:80, 50:100] += 40
    tifffile.imwrite("before.tif", before)
    imagecodecs.imwrite("after.png", after.astype("u1"))


def test_changes_are_mapped_and_scored(acquisitions):
    words = "changes", "before.tif", "after.png", "--json", "--map", "bits.npy"
    assert json.loads(run(*words).out)["share"] == pytest.approx(40 * 50 / 32000, rel=0.3)
    assert np.load("bits.npy")[40:80, 50:100].min() > 2
    assert imagecodecs.imread("after.changes.png").std() > 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("cluster tiles --plot after.png", "File exists"),
        ("cluster tiles -o groups.txt", "must end in .csv"),
        ("cluster tiles -k 17", "16 images cannot make 17 groups"),
        ("cluster tiles --compressor zstd", "take a compressor"),
        ("cluster empty", "no images"),
        ("similar after.png tiles --plot after.png", "File exists"),
        ("similar after.png tiles --plot after.png -f", "is an image to compare"),
        ("similar after.png before.tif", "not a folder"),
        ("similar after.png empty --measure ncd", "no images"),
        ("similar absent.png tiles", "No such file"),
        ("changes before.tif notes.txt", "holds no image"),
        ("changes before.tif after.png -o tiles/01.png", "File exists"),
        ("changes before.tif after.png -o after.png -f", "is an image to compare"),
        ("changes before.tif after.png --map bits.txt", "must end in .npy"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(acquisitions, words, cause):
    Path("empty").mkdir()
    Path("notes.txt").write_text("no image")
    before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
    assert cause in run(*words.split(), status=1).err
    assert {path: path.stat().st_mtime_ns for path in Path().rglob("*")} == before


def test_the_manual_runs(acquisitions):
    page = (Path(__file__).parents[2] / "docs" / "similarity.md").read_text()
    commands = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines()
    scripts = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert commands and scripts
    for command in commands:
        run(*shlex.split(command, comments=True)[1:])
    exec("\n".join(scripts), {})
