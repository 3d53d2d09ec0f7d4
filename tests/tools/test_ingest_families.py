import shutil
import signal

import numpy as np
import pytest
import tifffile
from cli_runs import archived_count, flip, listed, run, snapshot, started, wait_until
from frames import camera_frames, text_pages

import cbic
from cbic_tools.archive.family_libraries import _worth_keeping

SENSORS = {
    "camera": lambda seed: camera_frames(14, seed),
    "text": lambda seed: text_pages(24, seed, (480, 640)),
    "enlarged": lambda seed: [
        np.kron(f, np.ones((2, 3), "i2")) for f in camera_frames(14, seed)
    ],
}


def add(source, sensor, seed=0, count=None):
    """The names put the sensors' files in turn."""
    source.mkdir(exist_ok=True)
    for number, frame in enumerate(SENSORS[sensor](seed)[:count]):
        tifffile.imwrite(source / f"{number:02} {seed} {sensor}", frame)
    return source


def libraries_of(archive, sensor):
    return {entry["library"] for entry in listed(archive) if entry["path"].endswith(sensor)}


def held(archive):
    return {path.stem for path in archive.glob("libraries/*.cbl")}


@pytest.fixture(scope="module")
def ingested(tmp_path_factory):
    folder = tmp_path_factory.mktemp("families")
    source = add(add(folder / "source", "camera"), "text")
    (source / "notes").write_text("no image " * 9000)
    (source / "cut").write_bytes((source / "00 0 camera").read_bytes()[:40_000])
    (source / "empty").touch()
    run("ingest", source, folder / "archive", "--families")
    return folder


@pytest.fixture
def source(ingested, tmp_path):
    return shutil.copytree(ingested / "source", tmp_path / "source")


@pytest.fixture
def archive(ingested, tmp_path):
    return shutil.copytree(ingested / "archive", tmp_path / "archive")


def test_each_family_gets_a_private_library_and_everything_comes_back(ingested, tmp_path):
    source, archive = ingested / "source", ingested / "archive"
    (camera,), (text,) = libraries_of(archive, "camera"), libraries_of(archive, "text")
    assert camera != text and held(archive) == {camera, text}
    assert [path.stat().st_mode & 0o777 for path in archive.rglob("*.cbl")] == [0o600] * 4
    run("ingest", source, tmp_path / "plain", "-l", "builtin")
    for sensor in ("camera", "text"):
        own, builtin = (
            sum(
                entry["stored_size"] for entry in listed(each) if entry["path"].endswith(sensor)
            )
            for each in (archive, tmp_path / "plain")
        )
        assert own < builtin
    run("verify", archive, "--against", source)
    run("restore", archive, tmp_path / "target")
    assert snapshot(tmp_path / "target") == snapshot(source)


def test_later_runs_build_only_for_a_new_family_even_without_the_option(source, archive):
    before = held(archive)
    add(add(source, "camera", seed=1), "text", seed=1, count=2)
    assert "building" not in run("ingest", source, archive).err
    assert run("ingest", add(source, "enlarged"), archive).err.count("building") == 1
    (enlarged,) = libraries_of(archive, "enlarged")
    assert held(archive) == before | {enlarged} != before
    assert len(libraries_of(archive, "camera")) == len(libraries_of(archive, "text")) == 1
    manifest = (archive / "manifest.jsonl").read_bytes()
    run("ingest", source, archive, "--families")
    assert (archive / "manifest.jsonl").read_bytes() == manifest
    run("verify", archive, "--against", source)


def test_a_named_library_ends_the_families_and_the_option_resumes_them(source, archive):
    (own,) = libraries_of(archive, "text")
    run("ingest", add(source, "text", seed=1, count=1), archive, "-l", "builtin")
    run("ingest", add(source, "text", seed=2, count=1), archive)
    run("ingest", source, archive, "--families")
    run("ingest", add(source, "text", seed=3, count=1), archive)
    taken = [libraries_of(archive, f" {seed} text") for seed in (1, 2, 3)]
    assert taken == [{cbic.Library.builtin().id}] * 2 + [{own}]
    with pytest.raises(SystemExit):
        run("ingest", source, archive, "--families", "-l", "builtin")


def test_a_damaged_library_is_mended_before_it_is_used(source, archive):
    for library in archive.glob("libraries/*.cbl"):
        flip(library, -20)
    run("ingest", add(source, "text", seed=1, count=1), archive)
    assert "repaired" not in run("verify", archive, "--against", source).err


def test_another_effort_is_served_by_the_built_in_library_while_files_are_few(archive):
    other = add(archive.parent / "other", "text", seed=1, count=1)
    run("ingest", other, archive, "-e", "high")
    assert libraries_of(archive, " 1 text") == {cbic.Library.builtin().id}
    run("verify", archive, "--against", other)


@pytest.mark.parametrize("content", [b"", b"text"])
def test_a_tree_with_no_images_is_archived(tmp_path, content):
    (tmp_path / "source").mkdir()
    (tmp_path / "source" / "file").write_bytes(content)
    run("ingest", tmp_path / "source", tmp_path / "archive", "--families")
    run("verify", tmp_path / "archive", "--against", tmp_path / "source")


def test_a_rerun_finishes_after_kills_while_building_and_while_storing(tmp_path):
    source, archive = add(tmp_path / "source", "camera"), tmp_path / "archive"
    for number in range(300):
        (source / f"note {number}").write_text(str(number))
    with started("ingest", source, archive, "--families") as ingest:
        assert "building" in ingest.stderr.readline()
    with started("ingest", source, archive, "--families", "-j", 1):
        wait_until(lambda: archived_count(archive))
    assert "building" not in run("ingest", source, archive, "--families").err
    assert len(held(archive)) == 1
    run("verify", archive, "--against", source)


def test_a_watch_gives_new_files_their_family(source, archive):
    run("ingest", source, archive)
    count = archived_count(archive)
    with started("ingest", source, archive, "--watch", "--settle", 0.2) as watch:
        add(add(source, "camera", seed=1, count=1), "text", seed=1, count=1)
        wait_until(lambda: archived_count(archive) >= count + 2)
        watch.send_signal(signal.SIGTERM)
        assert watch.wait() == 0
    assert len(libraries_of(archive, "camera")) == len(libraries_of(archive, "text")) == 1


def test_a_library_is_kept_only_if_it_saves_more_than_its_price():
    costs = np.array([[100, 100, 100], [50, 200, 100], [55, 200, 200], [200, 95, 200]])
    assert _worth_keeping(costs, [0, 10, 10, 10]) == [0, 1]
    assert _worth_keeping(costs, [0, 60, 60, 4]) == [0, 3]
    assert _worth_keeping(costs, [999, 10, 10, 10]) == [1, 3]
