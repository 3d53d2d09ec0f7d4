import os
import signal
import time

import numpy as np
import pytest
import tifffile
from cli_runs import (
    archived_count,
    info,
    listed,
    run,
    save_frames,
    snapshot,
    started,
    wait_until,
)
from distributed import Client, LocalCluster
from frames import text_pages

import cbic
from cbic_tools.archive.entry import Entry, Failure
from cbic_tools.archive.workers import Workers


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "archive"


def save_pages(folder, count, seed=0, **options):
    folder.mkdir(exist_ok=True)
    for number, page in enumerate(text_pages(count, seed, **options)):
        tifffile.imwrite(folder / f"page {seed} {number:04}.tif", page)
    return folder


def libraries_used(archive):
    return {entry["library"] for entry in listed(archive)}


def size_of(archive):
    return sum(path.stat().st_size for path in archive.rglob("*"))


def test_a_few_files_use_the_built_in_library_which_is_stored_twice(tmp_path, archive):
    run("ingest", save_frames(tmp_path / "source", 5), archive)
    builtin = cbic.Library.builtin()
    assert libraries_used(archive) == {builtin.id}
    assert [path.read_bytes() for path in archive.rglob("*.cbl")] == [builtin.content] * 2


def test_a_library_is_built_once_where_it_earns_its_space(tmp_path, archive):
    source = save_pages(tmp_path / "source", 300)
    assert "drift" not in run("ingest", source, archive).err
    assert len(list(archive.rglob("*.cbl"))) == 2
    run("ingest", source, tmp_path / "plain", "-l", "builtin")
    assert size_of(archive) < size_of(tmp_path / "plain")
    assert "building" not in run("ingest", save_pages(source, 2, seed=1), archive).err
    assert len(libraries_used(archive) - {cbic.Library.builtin().id}) == 1
    run("verify", archive, "--against", source)


def test_a_library_that_only_spares_the_built_in_copies_is_reconsidered(tmp_path, archive):
    source = tmp_path / "source"
    source.mkdir()
    noise = np.random.default_rng(0).integers(0, 64, (36, 400, 400), np.uint8)
    for number, frame in enumerate(noise):
        np.save(source / f"{number}.npy", frame)
        if number == 5:
            run("ingest", source, archive)
            assert size_of(archive) < cbic.Library.builtin().size
    assert "building" in run("ingest", source, archive).err


def test_an_effort_is_used_or_refused_at_once(tmp_path, archive):
    source, effort = save_frames(tmp_path / "source", 2), cbic.EFFORTS[1]
    library = cbic.build_library(text_pages(1, shape=(40, 40)), tmp_path / "a.cbl", ["fast"])
    refusal = run("ingest", source, archive, "-e", effort, "-l", library.path, status=1)
    assert "not built for this effort" in refusal.err
    run("ingest", source, archive, "-e", effort)
    assert info(archive / listed(archive)[0]["stored"])["effort"] == effort
    run("verify", archive, "--against", source)


def test_drift_is_reported_when_the_frames_change(tmp_path, archive, text_library):
    source = save_pages(tmp_path / "source", 8)
    assert "drift" not in run("ingest", source, archive, "-l", text_library.path).err
    assert "drift" in run("ingest", save_frames(source, 8), archive).err


def test_a_watch_leaves_half_written_files_alone(tmp_path, archive):
    source = save_frames(tmp_path / "source", 1)
    content = (source / "0000.tif").read_bytes()
    with started("ingest", source, archive, "--watch", "--settle", 0.2) as watch:
        (source / "paused.tif").write_bytes(content[:5000])
        with (source / "open.log").open("w") as log:
            print("first half", file=log, flush=True)
            time.sleep(0.3)
            (source / "later.tif").write_bytes(content)
            wait_until(lambda: archived_count(archive) >= 2)
            assert [entry["path"] for entry in listed(archive)] == ["0000.tif", "later.tif"]
            print("second half", file=log)
        (source / "paused.tif").write_bytes(content)
        wait_until(lambda: archived_count(archive) >= 4)
        watch.send_signal(signal.SIGTERM)
        summary, _ = watch.communicate()
    assert watch.returncode == 0
    assert "archived 4 files" in summary
    run("verify", archive, "--against", source)


def crash_on_seven(tasks):
    if any(task.size == 7 for task in tasks):
        os._exit(1)
    return [task.size for task in tasks]


def test_a_file_that_crashes_its_worker_fails_alone():
    tasks = [Entry("file", str(number), size=number) for number in range(20)]
    with Workers(1) as workers:
        results = {
            task.size: r for done in workers.run(crash_on_seven, tasks) for task, r in done
        }
    assert isinstance(results.pop(7), Failure)
    assert results == {number: number for number in range(20) if number != 7}


def times_mapped():
    from cbic_tools.archive.storing import _library

    return _library.cache_info().misses


def test_a_dask_cluster_finishes_though_a_worker_is_killed(tmp_path, archive):
    source = save_frames(tmp_path / "source", 1000)
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        victim = min(client.run(os.getpid).values())
        words = (
            "ingest",
            source,
            archive,
            "-l",
            "builtin",
            "--scheduler",
            cluster.scheduler_address,
        )
        with started(*words) as ingest:
            wait_until(lambda: archived_count(archive) >= 20)
            os.kill(victim, signal.SIGKILL)
            assert archived_count(archive) < 1000
            summary, errors = ingest.communicate()
        assert ingest.returncode == 0, errors
        assert max(client.run(times_mapped).values()) == 1
    assert "archived 1,000 files" in summary
    run("restore", archive, tmp_path / "target")
    assert snapshot(tmp_path / "target") == snapshot(source)
