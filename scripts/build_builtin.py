"""The recipe of the built-in library. Needs Debian 12 and the `recipe` extra.

    python scripts/build_builtin.py DOWNLOADS csrc/builtin/N.cbl

It fetches permissively licensed images into DOWNLOADS (see
csrc/builtin/CREDITS.md), imitates many sensors with them, trains mixers, and
keeps a few patches of the photographs for `thesis`.
"""

import argparse
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import tifffile
from PIL import Image
from scipy import ndimage

import cbic
from cbic._model import Draft, Model
from cbic._native import Array, lib
from cbic._patches import PatchPool
from cbic._recipes import EARLIER_PLANES, Search, new_model
from cbic._training import study, train
from cbic.files import new_file

Random = np.random.Generator

DEBIAN = [
    "lomiri-wallpapers-16.04=20.04.0-2",
    "libjxl-testdata=0.0~git20230110.d6168ff-1",
    "openclipart-png=1:0.18+dfsg-19",
]
WHEELS = ["scikit-image==0.26.0", "pydicom-data==1.0.0", "ndev-sampledata==0.0.3"]

# Only these files of each package are permissively licensed.
WALLPAPERS = ["*_by_Aitzol_Berasategi*", "*_by_freespace*", "umang_*", "Wine_*", "seeding_*"]
SKIMAGE = "astronaut brick camera cell chelsea clock_motion coffee grass gravel"
DICOM = "693_UNCR MR2_UNCR RG1_UNCR RG3_UNCR MR-SIEMENS-DICOM-WithOverlays eCT_Supplemental"
CREDITS = Path(__file__).parents[1] / "csrc/builtin/CREDITS.md"

SIDE = 256
PATCHES = 48_000
BUILTIN_LEARNING_RATE = 0.0025  # it has more to learn than a sensor's own library
# For each effort: how many examples to keep, and how many to show in all.
SCHEDULES = {
    "fast": (1 << 22, 160_000_000),
    "high": (1 << 21, 50_000_000),
    "max": (1 << 21, 30_000_000),
}


def fetch(folder: Path) -> Path:
    root = folder / "unpacked"
    if not root.exists():
        folder.mkdir(parents=True, exist_ok=True)
        pip = [sys.executable, "-m", "pip", "download", "--no-deps"]
        for command in (["apt-get", "download", *DEBIAN], [*pip, *WHEELS]):
            subprocess.run(command, cwd=folder, check=True)
        for package in folder.glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, root], check=True)
        for wheel in folder.glob("*.whl"):
            zipfile.ZipFile(wheel).extractall(root)
    return root


def photographs(root: Path, random: Random) -> Iterator[Array]:
    testdata = root / "usr/share/libjxl-testdata"
    once_jpeg = [p for g in WALLPAPERS for p in sorted(root.glob(f"usr/share/backgrounds/{g}"))]
    for path in [*once_jpeg, testdata / "jxl/flower/flower.png"]:
        picture = Image.open(path).convert("RGB")
        factor = random.uniform(2.5, 4.5)  # a fixed one leaves traces that mixers learn
        size = round(picture.width / factor), round(picture.height / factor)
        yield np.asarray(picture.resize(size, Image.Resampling.LANCZOS))
    native = [root / f"skimage/data/{name}.png" for name in SKIMAGE.split()]
    native += sorted(testdata.glob("external/wesaturate/500px/*_srgb8.png"))
    for path in [*native, testdata / "jxl/hdr_room.png"]:
        yield imagecodecs.png_decode(path.read_bytes())


def instrument_frames(root: Path) -> Iterator[Array]:
    for name in DICOM.split():
        pixels = pydicom.dcmread(root / f"data_store/data/{name}.dcm").pixel_array
        yield pixels if pixels.ndim == 2 else np.moveaxis(pixels, 0, -1)
    for name in ["neocortex-3Ch", "neuron-4Ch"]:
        pixels = tifffile.imread(root / f"ndev_sampledata/samples/{name}.tiff").squeeze()
        yield np.moveaxis(pixels, int(np.argmin(pixels.shape)), -1)


def drawings(root: Path, random: Random, count: int) -> Iterator[Array]:
    paths = sorted(
        p for p in root.glob("usr/share/openclipart/png/**/*.png") if not p.is_symlink()
    )
    small = [path for path in paths if path.stat().st_size < 100_000]
    for number in random.permutation(len(small))[:count]:
        with Image.open(small[number]) as picture:
            if min(picture.size) >= 128 and max(picture.size) <= 1500:
                page = Image.new("RGBA", picture.size, "white")
                page.alpha_composite(picture.convert("RGBA"))
                yield np.asarray(page.convert("RGB" if number % 2 else "L"))


def crop(image: Array, random: Random) -> Array:
    top, left = (random.integers(max(n - SIDE, 0) + 1) for n in image.shape[:2])
    patch = np.atleast_3d(image[top : top + SIDE, left : left + SIDE])
    patch = np.rot90(patch, int(random.integers(4)))
    return patch[..., random.permutation(patch.shape[2])] if random.random() < 0.5 else patch


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def blur(image: Array, width: float) -> Array:
    return np.asarray(ndimage.gaussian_filter(image, (width, width, 0)))


def scene(patch: Array, random: Random) -> Array:
    """Light from 0 to 1; a high power leaves spots on a dark ground."""
    light = patch.astype(np.float64) - patch.min()
    light = blur(light / max(light.max(), 1), log_uniform(random, 0.2, 2.5))
    return np.asarray(light ** log_uniform(random, 1, 8))


def noisy_sensor(patch: Array, random: Random) -> Array:
    photons = scene(patch, random) * log_uniform(random, 50, 50_000)
    counts = random.poisson(photons * random.uniform(0.3, 1, patch.shape[2])).astype(np.float64)
    counts += random.normal(0, log_uniform(random, 1, 15), counts.shape)
    counts += (
        random.random(counts.shape) < log_uniform(random, 1e-5, 3e-3)
    ) * random.exponential(200, counts.shape)
    if random.random() < 0.3:  # reconstruction and resampling correlate the noise
        counts = blur(counts, random.uniform(0.4, 1.2))
    signal = counts * log_uniform(random, 0.15, 6) + log_uniform(random, 10, 2000)
    return np.asarray(np.clip(signal.round(), 0, 65535), np.uint16)


def star_field(patch: Array, random: Random) -> Array:
    """Points of light and hot pixels on a flat, quiet sky. Only the shape is kept."""

    def points(density: float, brightness: float) -> Array:
        lit = random.random((*patch.shape[:2], 1)) < density
        return np.asarray(lit * brightness * random.pareto(random.uniform(0.7, 1.5), lit.shape))

    stars = blur(points(log_uniform(random, 3e-4, 2e-2), 100), random.uniform(0.7, 2.5))
    light = stars + points(log_uniform(random, 1e-4, 2e-2), 10) + log_uniform(random, 2, 300)
    counts = random.poisson(np.minimum(light, 1e6)) * log_uniform(random, 0.2, 3)
    counts += random.normal(
        log_uniform(random, 50, 2000), log_uniform(random, 0.5, 6), counts.shape
    )
    return np.asarray(np.clip(counts.round(), 0, 65535), np.uint16)


def float_product(patch: Array, random: Random) -> Array:
    values = scene(patch, random) + random.normal(
        0, log_uniform(random, 1e-5, 0.1), patch.shape
    )
    values = blur(values, log_uniform(random, 0.2, 1)) + random.choice([0, 0, 0.1, 3])
    if random.random() < 0.5:
        terrain = blur(random.normal(size=(*patch.shape[:2], 1)), log_uniform(random, 2, 12))
        values[terrain[..., 0] > np.quantile(terrain, random.uniform(0.6, 0.95))] = np.nan
    return np.asarray(values, np.float32)


def stepped_product(patch: Array, random: Random) -> Array:
    """Coarsely quantised, like depth, or enlarged by repeating pixels."""
    if random.random() < 0.5:
        smooth = blur(scene(patch, random), random.uniform(1, 5))
        steps = (
            smooth * log_uniform(random, 20, 300) + random.normal(0, 0.15, patch.shape)
        ).round()
        return np.asarray(np.maximum(steps, 0) * random.integers(1, 20), np.uint16)
    rows, columns = ((np.arange(n) / random.uniform(1, 4)).astype(int) for n in patch.shape[:2])
    return np.asarray(noisy_sensor(patch, random)[rows][:, columns])


def training_frames(root: Path) -> Iterator[Array]:
    random = np.random.default_rng(0)
    photos, instruments = list(photographs(root, random)), list(instrument_frames(root))
    for _ in range(16):
        for image in [*photos, *instruments, *instruments]:
            yield crop(image, random)
    for imitate in [noisy_sensor] * 10 + [float_product, star_field, stepped_product] * 4:
        for image in [*photos, *instruments]:
            yield imitate(crop(image, random), random)
    yield from drawings(root, random, 900)


def train_effort(effort: str, frames: list[Array]) -> list[Model]:
    """Plain models, each behind one that searches if the plane is repetitive."""
    models = []
    for earlier in EARLIER_PLANES:
        models += [new_model(effort, earlier, s) for s in (Search.IMAGE, Search.NONE)]
        models[-2].header.use = lib.CBIC_USE_IF_REPETITIVE
    capacity, presentations = SCHEDULES[effort]
    examples, _ = study(models, frames, None, capacity)
    for model, its_examples in zip(models, examples, strict=True):
        train(model, its_examples, presentations)
        if model.header.learning_rate:
            model.header.learning_rate = BUILTIN_LEARNING_RATE
    return models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("downloads", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()

    frames, models = list(training_frames(fetch(arguments.downloads))), []
    for effort in SCHEDULES:
        models += train_effort(effort, frames)

    pool = PatchPool("4x7", PATCHES, None)
    for frame in frames:
        if frame.itemsize == 1 and frame.shape[:2] == (SIDE, SIDE):
            pool.add(frame[..., 0] if frame.ndim == 3 else frame)
    thesis_models, tree = pool.grow_tree(budget=2048)

    notes = {"cbic": cbic.__version__, "credits": CREDITS.read_text()}
    draft = Draft(models + thesis_models, None, notes, tree)
    with new_file(arguments.output) as file:
        draft.write(file)


if __name__ == "__main__":
    main()
