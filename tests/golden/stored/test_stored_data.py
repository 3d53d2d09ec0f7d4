"""What the first release stored must open in every later one."""

import json
import shutil
from pathlib import Path

import h5py
import pytest
import zarr
from stored_sums import sum_of_array, sum_of_file, sums_of_tree

import cbic.hdf5
import cbic.zarr
from cbic_tools.cli import main
from cbic_tools.container import Reader

DATA = Path(__file__).parent / "data"
SUMS = json.loads((DATA / "sums.json").read_text())


@pytest.fixture(autouse=True)
def own_data_folder(private_folders, tmp_path, monkeypatch):
    """The plug-ins install libraries, which must not serve the archive."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "own"))


@pytest.mark.parametrize("name", SUMS["files"])
def test_a_file_is_restored(name, tmp_path):
    packed = DATA / "files" / f"{name}.cbic"
    assert main(["decode", str(packed), "-o", str(tmp_path / name)]) == 0
    with packed.open("rb") as file:
        by_content = Reader(file).summary.kept == "recompressed"
    assert sum_of_file(tmp_path / name, by_content) == SUMS["files"][name]


def test_an_archive_is_sound_and_each_version_is_restored(tmp_path, capsys):
    archive = str(shutil.copytree(DATA / "archive", tmp_path / "archive"))
    assert main(["verify", archive, "-j", "1"]) == 0
    assert not capsys.readouterr().err
    for entry, sums in SUMS["archive"].items():
        assert main(["restore", archive, str(tmp_path / entry), "--as-of", entry, "-j1"]) == 0
        assert sums_of_tree(tmp_path / entry) == sums


@pytest.mark.parametrize("name", SUMS["zarr"])
def test_a_zarr_array_is_read(name):
    cbic.zarr.install_libraries(DATA / name)
    assert sum_of_array(zarr.open_array(DATA / name, mode="r")[:]) == SUMS["zarr"][name]


@pytest.mark.parametrize("name", SUMS["hdf5"])
def test_an_hdf5_dataset_is_read(name):
    with h5py.File(DATA / "frames.h5") as file:
        cbic.hdf5.install_libraries(file)
        assert file[name].id.get_chunk_info(0).filter_mask == 0
        assert sum_of_array(file[name][:]) == SUMS["hdf5"][name]
