"""Seeded, synthetic frames."""

import numpy as np


def landscape(shape, random):
    """Smooth values from 0 to 1 over any number of axes."""
    total = np.zeros(shape)
    for _ in range(4):
        grid = np.ogrid[tuple(slice(n) for n in shape)]
        total += np.sin(
            sum(axis * random.uniform(-0.08, 0.08) for axis in grid) + random.random()
        )
    return total / 8 + 0.5


def camera_frames(count, seed=0, shape=(160, 200)):
    """16-bit frames with shot noise."""
    random = np.random.default_rng(seed)
    return [
        (random.poisson(3000 * landscape(shape, random) ** 3) + 100).astype(np.uint16)
        for _ in range(count)
    ]


def text_pages(count, seed=0, shape=(240, 320)):
    """White pages of glyphs from one font, whatever the seed."""
    font = np.random.default_rng(0).integers(0, 255, (200, 9, 6), np.uint8)
    random = np.random.default_rng(seed)
    pages = np.full((count, *shape), 255, np.uint8)
    for page in pages:
        for y in range(8, shape[0] - 16, 18):
            for x in range(8, shape[1] - 16, 14):
                page[y : y + 9, x : x + 6] = font[random.integers(len(font))]
    return list(pages)


def assert_identical(restored, original):
    assert restored.shape == original.shape
    assert restored.dtype == original.dtype
    assert restored.tobytes() == original.tobytes()


def textures(count, seed=0):
    """That many colour tiles of each of four kinds, and each tile's kind."""
    from scipy.ndimage import gaussian_filter

    random, tiles = np.random.default_rng(seed), []
    for grain, contrast, colour in [
        ((0.1, 0.1), 20, (120, 120, 120)),
        ((3, 3), 30, (90, 140, 80)),
        ((0.5, 6), 30, (150, 120, 90)),
        ((1, 1), 4, (40, 70, 130)),
    ]:
        for _ in range(count):
            relief = gaussian_filter(random.normal(size=(48, 48)), grain)[..., None]
            tile = contrast * relief / relief.std() + colour + random.normal(size=(48, 48, 3))
            tiles.append(tile.clip(0, 255).astype(np.uint8))
    return tiles, np.repeat(range(4), count)
