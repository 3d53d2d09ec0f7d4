import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import h5py
import numcodecs
import numpy as np
import pytest
import zarr
from frames import assert_identical, camera_frames

import cbic
import cbic.hdf5
import cbic.zarr
from cbic.numcodecs import Cbic
from cbic.zarr import CbicCodec

MANUAL = (Path(__file__).parents[2] / "docs" / "plugins.md").read_text()
FRAMES = np.stack(camera_frames(3))
NUMBERS = ["?", "u1", "i1", ">u2", "<i2", "u4", ">i8", "f2", ">f4", "f8", "c8", ">c16"]
SHAPES = [
    ((50, 70), (32, 48)),
    ((9,), (4,)),
    ((5, 20, 30, 3), (2, 20, 7, 3)),
    ((2, 3, 2, 2, 2, 5, 4), (2, 2, 2, 2, 1, 3, 4)),
]


@pytest.fixture(autouse=True)
def own_data_folder(private_folders, tmp_path, monkeypatch):
    """The plug-ins install libraries, which other tests expect to be missing."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "own"))


def any_bits(shape, dtype, random):
    dtype = np.dtype(dtype)
    high = 2 if dtype.kind == "b" else 256
    return random.integers(0, high, (*shape, dtype.itemsize), np.uint8).view(dtype)[..., 0]


def python(script, folder, **environment):
    """A fresh process, whose user has no libraries."""
    environment = os.environ | {"XDG_DATA_HOME": str(folder / "other")} | environment
    command = [sys.executable, "-c", script]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def create_zarr(path, version, library=None, **options):
    if version == 3:
        options |= {"serializer": CbicCodec(library), "compressors": None}
    else:
        options |= {"compressors": Cbic(library)}
    return zarr.create_array(path, zarr_format=version, **options)


@pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning")
@pytest.mark.parametrize("dtype", [*NUMBERS, "M8[s]", "S3", "u1,f4"])
@pytest.mark.parametrize(("version", "order"), [(3, "C"), (3, "F"), (2, "C"), (2, "F")])
def test_zarr_is_exact(version, order, dtype, random):
    for shape, chunks in [*SHAPES, ((), ())]:
        array, store = any_bits(shape, dtype, random), {}
        layout = {"order": order} if version == 2 else {"config": {"order": order}}
        written = create_zarr(store, version, shape=shape, chunks=chunks, dtype=dtype, **layout)
        written[...] = array
        restored = np.asarray(zarr.open_array(store)[...])
        assert_identical(restored.astype(array.dtype), array)


@pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning")
def test_zarr_codes_shards_and_refuses_elements_of_no_fixed_size():
    store = {}
    create_zarr(store, 3, data=FRAMES, chunks=(1, 80, 100), shards=(3, 160, 200))
    assert_identical(zarr.open_array(store)[:], FRAMES)
    assert sum(map(len, store.values())) < FRAMES.nbytes / 2
    with pytest.raises(cbic.UnsupportedTypeError):
        create_zarr({}, 3, shape=(2,), dtype="variable_length_bytes")


def test_numcodecs_takes_bytes_fills_a_buffer_and_pickles():
    codec = pickle.loads(pickle.dumps(numcodecs.get_codec({"id": "cbic"})))
    assert bytes(codec.decode(codec.encode(b"text"))) == b"text"
    out = np.empty_like(FRAMES, order="F")
    codec.decode(codec.encode(np.asfortranarray(FRAMES)), out)
    assert_identical(out, FRAMES)


def test_stored_settings_cannot_name_a_file(camera_library):
    settings = {"library": str(camera_library.path)}
    with pytest.raises(cbic.ArgumentError):
        CbicCodec.from_dict({"name": "cbic", "configuration": settings})
    with pytest.raises(cbic.ArgumentError):
        numcodecs.get_codec({"id": "cbic", **settings})


@pytest.mark.parametrize(
    ("settings", "named"), [({"cipher": 1}, "'cipher'"), ({"effort": "utmost"}, "'utmost'")]
)
def test_settings_from_a_later_release_are_refused_by_name(settings, named):
    with pytest.raises(cbic.VersionError, match=named):
        CbicCodec.from_dict({"name": "cbic", "configuration": settings})
    with pytest.raises(cbic.VersionError, match=named):
        numcodecs.get_codec({"id": "cbic", **settings})


def test_a_zarr_chunk_of_another_shape_is_refused(tmp_path):
    array = create_zarr(tmp_path / "a", 3, data=FRAMES, chunks=(1, 160, 200))
    (tmp_path / "a/c/0/0/0").write_bytes(cbic.encode(FRAMES))
    with pytest.raises(cbic.DamagedStreamError, match="another shape"):
        array[0]


def streams_of(dataset):
    for number in range(dataset.id.get_num_chunks()):
        mask, stream = dataset.id.read_direct_chunk(
            dataset.id.get_chunk_info(number).chunk_offset
        )
        assert mask == 0, "the filter failed, and the chunk is stored raw"
        yield stream


@pytest.mark.parametrize("dtype", [*NUMBERS, "S3", "u1,f4", "f4,u1"])
def test_hdf5_is_exact(dtype, random, tmp_path):
    for shape, chunks in SHAPES:
        array = any_bits(shape, dtype, random)
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file.create_dataset("a", data=array, chunks=chunks, **cbic.hdf5.options())
        with h5py.File(tmp_path / "a.h5") as file:
            assert_identical(file["a"][:], array)
            assert list(streams_of(file["a"]))


@pytest.mark.parametrize("dtype", ["u2", ">i4", "f4"])
def test_an_hdf5_chunk_is_the_stream_of_its_array(dtype, tmp_path):
    frames = FRAMES.astype(dtype)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        options = {"chunks": (1, 160, 200), **cbic.hdf5.options()}
        dataset = file.create_dataset("a", data=frames, **options)
        assert list(streams_of(dataset)) == [cbic.encode(frame) for frame in frames]


@pytest.mark.parametrize("values", [(99, 0, 0), (0, 1, 2)])
def test_hdf5_refuses_an_unknown_effort_or_library_at_once(values, tmp_path):
    options = {"compression": cbic.hdf5.FILTER_ID, "compression_opts": values}
    with h5py.File(tmp_path / "a.h5", "w") as file, pytest.raises((ValueError, OSError)):
        file.create_dataset("a", (9, 9), "u2", **options)


def test_hdf5_refuses_reserved_bits_by_name(tmp_path, capfd):
    options = {"compression": cbic.hdf5.FILTER_ID, "compression_opts": (0x100, 0, 0)}
    with h5py.File(tmp_path / "a.h5", "w") as file, pytest.raises((ValueError, OSError)):
        file.create_dataset("a", (9, 9), "u2", **options)
    assert "reserved bits 0x100" in capfd.readouterr().err

    with h5py.File(tmp_path / "a.h5", "w", libver="earliest") as file:
        file.create_dataset("a", data=FRAMES, **cbic.hdf5.options(effort="high"))
    content = (tmp_path / "a.h5").read_bytes()
    (tmp_path / "b.h5").write_bytes(content.replace(b"cbic\0\0\0\0\1\0", b"cbic\0\0\0\0\1\2"))
    with h5py.File(tmp_path / "b.h5") as file, pytest.raises(OSError):
        file["a"][:]
    assert "reserved bits 0x200" in capfd.readouterr().err


def test_a_damaged_hdf5_chunk_is_an_error(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        dataset = file.create_dataset(
            "a", data=FRAMES, chunks=FRAMES.shape, **cbic.hdf5.options()
        )
        (stream,) = streams_of(dataset)
        dataset.id.write_direct_chunk((0, 0, 0), stream[:999] + bytes(8) + stream[1007:])
    with h5py.File(tmp_path / "a.h5") as file, pytest.raises(OSError):
        file["a"][:]


def test_a_process_that_never_imports_cbic_writes_and_reads(tmp_path):
    np.save(tmp_path / "frames.npy", FRAMES)
    script = """if True:
        import sys, h5py, numpy, zarr
        frames = numpy.load("frames.npy")
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("a", data=frames, chunks=(1, 160, 200), compression=51996)
        assert (h5py.File("a.h5")["a"][:] == frames).all() and "cbic" not in sys.modules
        zarr.create_array("3", data=frames, serializer={"name": "cbic"}, compressors=None)
        zarr.create_array("2", data=frames, compressors={"id": "cbic"}, zarr_format=2)
        assert (zarr.open("3")[:] == frames).all() and (zarr.open("2")[:] == frames).all()
    """
    outcome = python(script, tmp_path, HDF5_PLUGIN_PATH=cbic.hdf5.PLUGIN_PATH)
    assert outcome.returncode == 0, outcome.stderr
    with h5py.File(tmp_path / "a.h5") as file:
        assert next(streams_of(file["a"])) == cbic.encode(FRAMES[0])


def test_another_hdf5_program_uses_the_filter(tool, tmp_path):
    with h5py.File(tmp_path / "plain.h5", "w") as file:
        file.create_dataset("a", data=FRAMES, chunks=FRAMES.shape)
    (example,) = re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)
    assert tool("h5repack") and tool("h5diff")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    script = example + "h5diff plain.h5 small.h5"
    subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True
    )
    with h5py.File(tmp_path / "small.h5") as file:
        assert list(streams_of(file["a"])) == [cbic.encode(FRAMES)]


@pytest.mark.parametrize("kind", ["zarr 3", "zarr 2", "hdf5"])
def test_a_library_travels_with_the_data(kind, camera_library, tmp_path):
    path, plugin = tmp_path / "data", cbic.hdf5 if kind == "hdf5" else cbic.zarr
    if kind == "hdf5":
        with h5py.File(path, "w") as file:
            file.create_dataset("g/a", data=FRAMES, **cbic.hdf5.options(camera_library))
        read = "import h5py; print(h5py.File('data')['g/a'][:].sum())"
    else:
        create_zarr(path, int(kind[-1]), camera_library, name="g/a", data=FRAMES)
        read = "import zarr; print(zarr.open('data')['g/a'][:].sum())"
    install = f"import {plugin.__name__} as plugin; plugin.install_libraries('data')"
    plugins = {"HDF5_PLUGIN_PATH": cbic.hdf5.PLUGIN_PATH}

    assert camera_library.id in python(read, tmp_path, **plugins).stderr
    with pytest.raises(cbic.MissingLibraryError, match="store_libraries"):
        plugin.install_libraries(path)
    assert plugin.store_libraries(path) == [camera_library.id]
    assert python(install, tmp_path).returncode == 0
    assert int(python(read, tmp_path, **plugins).stdout) == FRAMES.sum()
    (installed,) = (tmp_path / "other").rglob("*.cbl")
    assert installed.stat().st_mode & 0o077 == 0


def test_the_examples_in_the_manual_run(camera_library, tmp_path):
    examples = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    np.save(tmp_path / "frames.npy", FRAMES)
    (tmp_path / "camera.cbl").write_bytes(camera_library.content)
    outcome = python("\n".join(examples), tmp_path)
    assert len(examples) >= 5
    assert outcome.returncode == 0, outcome.stderr
