import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import xxhash
from frames import assert_identical, camera_frames, text_pages

import cbic

FRAME = camera_frames(1)[0]
BUILTINS = sorted((Path(__file__).parents[1] / "csrc/builtin").glob("*.cbl"))


def build(frames, path, **options):
    return cbic.build_library(frames, path, **{"efforts": ["fast"], **options})


def altered(library, path, place, reseal=False):
    content = bytearray(library.content)
    content[place] ^= 0x40
    if reseal:
        content[8:16] = xxhash.xxh64_intdigest(content[16:]).to_bytes(8, "little")
    path.write_bytes(content)
    return path


def test_the_same_frames_give_the_same_file(tmp_path, monkeypatch):
    frames = [frame[:90] for frame in camera_frames(2)]
    first = build(frames, tmp_path / "a.cbl", efforts=["fast", "thesis"])
    monkeypatch.setenv(
        "CBIC_KERNELS", cbic.available_kernels()[-2:][0].replace("portable", "best")
    )
    second = build(iter(frames), tmp_path / "b.cbl", efforts=["thesis", "fast"])
    assert first.content == second.content
    assert first.id == xxhash.xxh64_hexdigest(first.content[16:])


def test_a_sensors_library_beats_the_builtin_one(camera_library, text_library):
    assert camera_library.notes["search"] == "none"
    assert len(cbic.encode(FRAME, camera_library)) < len(cbic.encode(FRAME))
    page = text_pages(1)[0]
    assert text_library.notes["search"] == "library"
    assert len(cbic.encode(page, text_library)) < 0.6 * len(cbic.encode(page))


def test_a_stack_costs_no_more_than_its_frames(camera_library, text_library):
    for library, frames in [(camera_library, camera_frames(4)), (text_library, text_pages(4))]:
        apart = sum(len(cbic.encode(frame, library)) for frame in frames)
        assert len(cbic.encode(np.stack(frames), library)) < 1.01 * apart


def test_libraries_are_small(tmp_path):
    assert build(camera_frames(4), tmp_path / "a.cbl").size < 100_000
    pages = text_pages(8)
    assert build(pages, tmp_path / "b.cbl").size <= sum(page.nbytes for page in pages)
    assert build(pages, tmp_path / "c.cbl", max_size=120_000).size <= 120_000
    assert (
        build(pages, tmp_path / "d.cbl", max_size=300_000, efforts=["fast", "thesis"]).size
        <= 300_000
    )
    with pytest.raises(cbic.ArgumentError, match="needs more than"):
        build(pages, tmp_path / "e.cbl", max_size=1000)


@pytest.mark.parametrize(
    "frames",
    [[np.uint8(3)], [np.zeros((300, 300))], [FRAME], [FRAME[0]] * 3, [FRAME > 900, FRAME * 1j]],
    ids=["scalar", "constant", "one", "rows", "mixed"],
)
def test_any_frames_make_a_working_library(frames, tmp_path):
    library = build(frames, tmp_path / "a.cbl", efforts=["fast", "thesis"])
    for effort in library.efforts:
        part = FRAME[:30, :50]
        assert_identical(cbic.decode(cbic.encode(part, library, effort), library), part)


def test_a_build_never_replaces_a_file(tmp_path):
    path = tmp_path / "a.cbl"

    def frames_while_another_build_finishes():
        yield FRAME
        path.write_bytes(b"theirs")

    for frames in (frames_while_another_build_finishes(), [FRAME]):
        with pytest.raises(cbic.LibraryExistsError):
            build(frames, path)
        assert [p.read_bytes() for p in tmp_path.iterdir()] == [b"theirs"]


def test_a_build_needs_frames(tmp_path):
    with pytest.raises(cbic.ArgumentError, match="at least one image"):
        build([np.empty((0, 5))], tmp_path / "a.cbl")
    assert not list(tmp_path.iterdir())


def test_another_effort_is_a_clear_error(camera_library):
    assert camera_library.efforts == ("fast", "high", "max")
    with pytest.raises(cbic.EffortError, match=r"camera.*not built for"):
        cbic.encode(FRAME, camera_library, "thesis")


def test_four_faults_are_four_errors(camera_library, text_library, tmp_path):
    data = cbic.encode(FRAME, camera_library)
    (tmp_path / "notes.cbl").write_text("not a library, though long enough for one" * 9)
    for other in (tmp_path / "notes.cbl", tmp_path):
        with pytest.raises(cbic.NotALibraryError):
            cbic.decode(data, other)
    for absent in (None, tmp_path / "absent.cbl", "absent"):
        with pytest.raises(cbic.MissingLibraryError, match=camera_library.id):
            cbic.decode(data, absent)
    with pytest.raises(cbic.WrongLibraryError, match=camera_library.id):
        cbic.decode(data, text_library)
    (tmp_path / "cut.cbl").write_bytes(camera_library.content[:-1])
    with pytest.raises(cbic.DamagedLibraryError):
        cbic.decode(data, tmp_path / "cut.cbl")


def test_a_damaged_library_never_encodes_nor_misleads(camera_library, tmp_path, random):
    data = cbic.encode(FRAME, camera_library)
    first_weights = camera_library._models()[1].weights_offset  # the trained one
    places = [
        *range(8, 100),
        *range(first_weights, first_weights + 40),
        *random.integers(camera_library.size, size=40),
    ]
    blamed = 0
    for place in places:
        path = altered(camera_library, tmp_path / f"{place}.cbl", place)
        with pytest.raises(cbic.DamagedLibraryError):
            cbic.encode(FRAME, path)
        try:
            assert_identical(cbic.decode(data, path), FRAME)
        except cbic.DamagedLibraryError:
            blamed += 1
    assert blamed > 90


@pytest.mark.parametrize("place", [16, 60, 64 + 200], ids=["version", "header", "model"])
def test_a_later_releases_library_is_refused(camera_library, tmp_path, place):
    with pytest.raises(cbic.VersionError):
        cbic.Library(altered(camera_library, tmp_path / "a.cbl", place, reseal=True))


def test_libraries_are_found_by_id_and_name(camera_library, tmp_path, monkeypatch):
    beside, listed, data_home = (tmp_path / name for name in "abc")
    monkeypatch.setenv("XDG_DATA_HOME", str(data_home))
    monkeypatch.setenv("CBIC_LIBRARY_PATH", f"{tmp_path / 'absent'}:{listed}")
    for folder in (cbic.library_folders()[-1], listed, beside):
        folder.mkdir(parents=True)
        shutil.copy(camera_library.path, folder / "renamed.cbl")
        assert cbic.find_library(camera_library.id, [beside]).path.parent == folder
    altered(camera_library, listed / "damaged.cbl", -1)
    assert_identical(cbic.decode(cbic.encode(FRAME, "renamed")), FRAME)


def test_a_library_can_be_sent_to_another_process(camera_library):
    for library in (camera_library, cbic.Library.builtin()):
        assert pickle.loads(pickle.dumps(library)).id == library.id


def test_every_builtin_library_is_embedded_and_sound():
    assert cbic.Library.builtin().content == BUILTINS[-1].read_bytes()
    assert cbic.Library.builtin().efforts == cbic.EFFORTS
    for path in BUILTINS:
        library = cbic.Library(path)
        assert library.size <= 2_000_000
        assert "CC BY 4.0" in library.notes["credits"]
        assert cbic.find_library(library.id).path is None
