import os
import resource
import shutil
from dataclasses import replace

import pytest
import sample_files as samples
from cli_runs import (
    archived_count,
    flip,
    listed,
    run,
    save_frames,
    snapshot,
    started,
    wait_until,
)

from cbic_tools.archive.entry import Entry
from cbic_tools.archive.locking import locked
from cbic_tools.archive.manifest import Manifest


@pytest.fixture
def source(tmp_path):
    return save_frames(tmp_path / "source", 3)


@pytest.fixture
def archive(tmp_path, source, camera_library):
    run("ingest", source, tmp_path / "archive", "-l", camera_library.path, "-j", 1)
    return tmp_path / "archive"


@pytest.fixture
def target(tmp_path):
    return tmp_path / "target"


def stored(archive, path):
    return archive / listed(archive, path)[0]["stored"]


def test_a_tree_comes_back_with_its_names_permissions_and_times(source, target, tmp_path):
    odd = source / "night 1" / "é\n\x1b[2J%41"
    save_frames(odd, 1)
    (source / "empty").mkdir(0o750)
    (source / os.fsdecode(b"latin \xe9.txt")).write_text("notes")
    (source / ("long" * 63)).touch(0o400)
    (source / "loop").symlink_to(".")
    (source / "dangling").symlink_to("../nowhere")
    os.utime(source / "0000.tif", ns=(0, 1_234_567_890_123_456_789))
    (source / "0001.tif").chmod(0o751)
    before, archive = snapshot(source), tmp_path / "archive"

    assert "archived 6 files" in run("ingest", source, archive).out
    assert snapshot(source) == before
    assert "all 6 files" in run("verify", archive, "--against", source).out
    assert "\x1b" not in run("list", archive).out
    assert not any(path.stat().st_mode & 0o077 for path in [archive, *archive.rglob("*")])
    shutil.rmtree(source)
    run("restore", archive.rename(tmp_path / "moved"), target)
    assert snapshot(target) == before


def test_chosen_paths_are_restored_and_nothing_is_replaced(source, archive, target):
    save_frames(source / "a" / "b", 2)
    run("ingest", source, archive)
    run("restore", archive, target, "a/b/", "./0001.tif")
    restored = {str(path.relative_to(target)) for path in target.rglob("*.tif")}
    assert restored == {"0001.tif", "a/b/0000.tif", "a/b/0001.tif"}
    assert "not in the archive" in run("restore", archive, target, "a/c", status=1).err

    (target / "0001.tif").write_text("mine")
    assert "--force" in run("restore", archive, target, status=1).err
    assert (target / "0001.tif").read_text() == "mine"
    run("restore", archive, target, "--force")
    assert (target / "0001.tif").read_bytes() == (source / "0001.tif").read_bytes()


def test_a_change_is_noticed_and_the_earlier_version_is_kept(source, archive, target, tmp_path):
    changed, first = source / "0000.tif", snapshot(source)
    facts, last_entry = changed.stat(), max(e["number"] for e in listed(archive))
    flip(changed, -1)
    os.utime(changed, ns=(facts.st_atime_ns, facts.st_mtime_ns))
    (source / "0001.tif").unlink()
    (source / "0002.tif").touch()
    assert "0000.tif: it differs" in run("verify", archive, "--against", source, status=1).err

    summary = run("ingest", source, archive).out
    assert "archived 1 files" in summary
    assert "1 unchanged" in summary
    assert len(listed(archive, "0000.tif", "--all")) == 2
    run("restore", archive, target)
    assert (target / "0000.tif").read_bytes() == changed.read_bytes()
    assert (target / "0001.tif").exists()
    run("restore", archive, tmp_path / "earlier", "--as-of", last_entry)
    assert snapshot(tmp_path / "earlier") == first


def test_the_summary_counts_recompressed_files(source, archive, target):
    samples.tiff(samples.FRAME, compression="lzw")(source / "lzw.tif")
    assert "1 recompressed" in run("ingest", source, archive).out
    run("verify", archive, "--against", source)
    assert "1 bytes" in run("ingest", source, archive, "--identical").out
    run("restore", archive, target)
    assert snapshot(target) == snapshot(source)


def test_a_bad_file_is_reported_and_the_rest_are_archived(source, tmp_path):
    os.mkfifo(source / "pipe")
    (source / "cut.tif").write_bytes((source / "0000.tif").read_bytes()[:5000])
    outcome = run("ingest", source, tmp_path / "archive", status=1)
    assert "pipe: not archived" in outcome.err
    assert "cut short; kept as its bytes" in outcome.err
    assert len(listed(tmp_path / "archive")) == 4


def test_an_unreadable_file_and_folder_are_reported(source, tmp_path, tool):
    (source / "0001.tif").chmod(0)
    (source / "closed").mkdir(0)
    # Root reads anything, until it gives up the right to.
    wrapper = [tool("setpriv"), "--bounding-set=-all"] if os.geteuid() == 0 else []
    with started("ingest", source, tmp_path / "archive", wrapper=wrapper) as ingest:
        _, errors = ingest.communicate()
    assert ingest.returncode == 1
    assert "0001.tif: not archived: Permission denied" in errors
    assert "closed: not archived: Permission denied" in errors
    assert archived_count(tmp_path / "archive") == 2


def test_a_write_that_fails_loses_nothing(source, archive):
    save_frames(source / "large", 1, shape=(400, 400))

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    with started("ingest", source, archive, preexec_fn=limit) as ingest:
        _, errors = ingest.communicate()
    assert ingest.returncode == 1
    assert "large/0000.tif: not archived: File too large" in errors
    assert "archived 1 files" in run("ingest", source, archive).out
    assert not run("verify", archive, "--against", source).err


def test_after_kills_a_rerun_does_only_what_is_left(tmp_path, target):
    source, archive = save_frames(tmp_path / "source", 700), tmp_path / "archive"
    for goal in (1, 60, 150):
        with started("ingest", source, archive, "-l", "builtin", "-j", 1) as ingest:
            wait_until(lambda goal=goal: archived_count(archive) >= goal)
            ingest.kill()
            ingest.communicate()  # ends only once the workers have, too
    done = len(listed(archive))
    assert 150 <= done < 700
    with (archive / "manifest.jsonl").open("ab") as manifest:
        manifest.write(b'{"crc32":"0123')
    assert f"archived {700 - done} files" in run("ingest", source, archive, "-l", "builtin").out
    assert not run("verify", archive, "--against", source).err
    run("restore", archive, target)
    assert snapshot(target) == snapshot(source)


def test_an_interrupted_restore_leaves_no_partial_file(tmp_path, target):
    source, archive = save_frames(tmp_path / "source", 1, shape=(1000, 1000)), tmp_path / "a"
    for number in range(1, 30):
        os.link(source / "0000.tif", source / f"{number:04}.tif")
    run("ingest", source, archive, "-l", "builtin")
    with started("restore", archive, target, "-j", 1) as restore:
        wait_until(lambda: any(target.glob("*.tif")))
        restore.terminate()
        _, errors = restore.communicate()
    assert (restore.returncode, errors) == (143, "")
    assert {path.read_bytes() for path in target.iterdir()} == {
        (source / "0000.tif").read_bytes()
    }


def test_unsafe_places_for_an_archive_are_refused(source, archive, tmp_path):
    before = snapshot(source)
    (tmp_path / "alias").symlink_to(source)
    assert "inside its source" in run("ingest", source, tmp_path / "alias/a", status=1).err
    assert "inside the archive" in run("ingest", archive / "files", archive, status=1).err
    assert "not empty" in run("ingest", archive, source, status=1).err
    assert "inside the archive" in run("restore", archive, archive / "x", status=1).err
    with locked(archive):
        assert "another ingest" in run("ingest", source, archive, status=1).err
    assert snapshot(source) == before


def test_verify_names_damaged_and_missing_files(source, archive, target):
    flip(stored(archive, "0000.tif"), -100)
    stored(archive, "0001.tif").unlink()
    report = run("verify", archive, status=1).err.splitlines()
    assert [(line[:8], line[-7:]) for line in sorted(report)] == [
        ("0000.tif", "damaged"),
        ("0001.tif", "missing"),
    ]
    run("restore", archive, target, status=1)
    assert [path.name for path in target.iterdir()] == ["0002.tif"]
    run("decode", stored(archive, "0000.tif"), "-o", target / "x.tif", "--salvage", status=3)

    stored(archive, "0000.tif").unlink()
    assert "archived 2 files" in run("ingest", source, archive).out
    run("verify", archive, "--against", source)


def test_against_fails_for_what_is_not_archived(source, archive, tmp_path):
    (source / "new").write_text("text")
    assert "new: it is not in" in run("verify", archive, "--against", source, status=1).err
    (tmp_path / "unmounted").mkdir()
    run("verify", archive, "--against", tmp_path / "unmounted", status=1)


@pytest.mark.parametrize("pattern", ["libraries/*", "twins/*.cbl", "*.jsonl", "twins/*.jsonl"])
@pytest.mark.parametrize("position", [3, -1, None])
def test_one_damaged_copy_costs_nothing_and_is_repaired(
    pattern, position, source, archive, target
):
    (path,) = archive.glob(pattern)
    content = path.read_bytes()
    path.unlink() if position is None else flip(path, position)
    run("restore", archive, target, "-j", 1)
    assert snapshot(target) == snapshot(source)
    assert "repaired" in run("verify", archive, "-j", 1).err
    assert path.read_bytes() == content


def test_two_damaged_copies_are_reported(archive, camera_library):
    for path in archive.rglob("*.cbl"):
        flip(path, -1)
    assert camera_library.id in run("verify", archive, status=1).err
    for path in archive.rglob("*.jsonl"):
        flip(path, -9)
    assert "both copies of the manifest" in run("verify", archive, status=1).err


def test_restore_never_writes_outside_its_target(archive, target, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    before = snapshot(outside)
    target.mkdir()
    (target / "planted").symlink_to(outside)
    (target / "0000.tif").symlink_to(outside / "x")
    paths = ["../outside/x", f"{outside}/x", "link/x", "planted/x"]
    with Manifest(archive) as manifest:
        file = manifest.latest("0000.tif")
        manifest.append([Entry("link", "link", target=str(outside))])
        manifest.append([Entry("folder", "planted", mode=0o777)])
        manifest.append(replace(file, path=path) for path in paths)
    errors = run("restore", archive, target, "--force", status=1).err
    assert all(f"{path}: not restored" in errors for path in paths)
    assert snapshot(outside) == before


def test_an_archive_from_a_later_release_is_refused_by_name(source, archive):
    (archive / "manifest.jsonl").write_bytes(Entry("archive", version=2).to_line())
    assert "format version 2" in run("ingest", source, archive, status=1).err
