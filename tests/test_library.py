import xxhash

import cbic


def test_an_id_is_the_xxh64_of_what_follows_it(camera_library):
    content = camera_library.path.read_bytes()
    assert camera_library.id == xxhash.xxh64_hexdigest(content[16:])
    assert cbic.Library(camera_library.path).id == camera_library.id
