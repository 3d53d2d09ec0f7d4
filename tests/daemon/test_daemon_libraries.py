import shutil

import numpy as np
import pytest
from daemons import cbic_command
from frames import assert_identical, camera_frames, text_pages

import cbic
from cbic_protocol import Code, Error

FRAME = camera_frames(1)[0]


@pytest.fixture
def served(start_daemon, camera_library):
    """A daemon that has made a stream with a library added after it started."""
    daemon = start_daemon()
    path = daemon.libraries / "sensor.cbl"
    with daemon.client() as client:
        assert [entry["name"] for entry in client.libraries()] == ["builtin"]
        shutil.copy(camera_library.path, path)
        data = client.encode(FRAME, "sensor")
        assert cbic.info(data).library_id == camera_library.id
        yield daemon, client, path, data


def code_of(call, *arguments):
    with pytest.raises(Error) as raised:
        call(*arguments)
    return raised.value.code


def test_overwriting_a_file_moves_the_name_and_keeps_old_streams(served, text_library):
    daemon, client, path, data = served
    path.write_bytes(text_library.path.read_bytes())
    assert cbic.info(client.encode(FRAME, "sensor")).library_id == text_library.id
    assert_identical(client.decode(data), FRAME)
    daemon.restart()
    assert_identical(client.decode(data), FRAME)


def test_a_truncated_file_harms_nothing(served):
    daemon, client, path, data = served
    path.write_bytes(path.read_bytes()[:1000])
    assert client.encode(FRAME, "sensor") == data
    assert "still serving" in daemon.log
    daemon.restart()
    assert_identical(client.decode(data), FRAME)
    with pytest.raises(Error, match=r"^sensor\.cbl: .*damaged"):
        client.encode(FRAME, "sensor")


def test_a_removed_file_loses_only_its_name(served):
    daemon, client, path, data = served
    path.unlink()
    assert code_of(client.encode, FRAME, "sensor") == Code.MISSING_LIBRARY
    daemon.restart()
    assert_identical(client.decode(data), FRAME)
    assert_identical(client.row_decoder().push(data)[0], FRAME)
    assert_identical(client.frame_decoder().push(data), FRAME)


def test_a_damaged_copy_is_mended_from_the_folder(served):
    daemon, client, path, data = served
    daemon.kill()
    (copy,) = daemon.store.iterdir()
    assert copy.stat().st_mode & 0o777 == 0o400
    content = bytearray(copy.read_bytes())
    content[-20] ^= 1
    copy.unlink()
    copy.write_bytes(content)
    daemon.start()
    assert_identical(client.decode(data), FRAME)
    assert copy.read_bytes() == path.read_bytes()


def test_a_new_file_is_found_by_id_and_others_are_passed_over(start_daemon, text_library):
    daemon = start_daemon()
    data = cbic.encode(FRAME, text_library)
    with daemon.client() as client:
        with pytest.raises(Error, match=text_library.id):
            client.decode(data)
        (daemon.libraries / "folder.cbl").mkdir()
        (daemon.libraries / "notes.cbl").write_text("not a library" * 100)
        shutil.copy(text_library.path, daemon.libraries)
        assert_identical(client.decode(data), FRAME)
        assert code_of(client.encode, FRAME, "notes") == Code.NOT_LIBRARY
        assert [entry["name"] for entry in client.libraries()] == ["builtin", "text"]


def test_no_stream_is_made_with_a_library_that_cannot_be_kept(start_daemon, text_library):
    daemon = start_daemon()
    daemon.store.rmdir()
    shutil.copy(text_library.path, daemon.libraries)
    with daemon.client() as client:
        assert code_of(client.encode, FRAME, "text") == Code.IO
        daemon.store.mkdir()
        assert client.encode(FRAME, "text") == cbic.encode(FRAME, text_library)


def test_a_missing_folder_is_refused(folder):
    result = cbic_command("serve", "--bind", f"ipc://{folder}/s", "--libraries", folder / "no")
    assert result.returncode == 1
    assert "is not a folder" in result.stderr


def test_auto_picks_the_library_that_suits_each_image(served, text_library, camera_library):
    daemon, client, _, data = served
    shutil.copy(text_library.path, daemon.libraries)
    page = np.pad(text_pages(1)[0], [(0, 900), (0, 900)], constant_values=255)
    assert client.encode(FRAME, "auto") == data
    assert client.encode(page, "auto") == cbic.encode(page, text_library)
    for image, library in ((FRAME, camera_library), (page, text_library)):
        with client.frame_encoder(library="auto") as encoder:
            assert cbic.info(encoder.push(image)).library_id == library.id
        with client.row_encoder(library="auto") as encoder:
            assert cbic.info(encoder.push(image) + encoder.finish()).library_id == library.id


def test_auto_takes_whatever_encode_takes(served):
    _, client, _, _ = served
    for image in (np.zeros((0, 3)), np.array(7), np.arange(50_000), np.stack([FRAME] * 3)):
        assert_identical(client.decode(client.encode(image, "auto")), image)
    data = client.encode(FRAME, "auto", reference=FRAME + 1)
    assert_identical(client.decode(data, reference=FRAME + 1), FRAME)
    # Only the built-in library has this effort.
    corner = FRAME[:8, :8]
    assert client.encode(corner, "auto", "thesis") == cbic.encode(corner, effort="thesis")
    assert code_of(client.encode, FRAME, "auto", "quick") == Code.ARGUMENT
    with pytest.raises(
        Error, match=r"reference is uint16 \(159, 200\), not uint16 \(160, 200\)"
    ):
        client.encode(FRAME, "auto", reference=FRAME[1:])
