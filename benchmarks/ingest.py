"""Measures `cbic ingest`. Linux only, as it pins processes to cores.

python benchmarks/ingest.py fits FRAMES      FITS files, against the same work in memory
python benchmarks/ingest.py tif FRAMES       the same for TIFF
python benchmarks/ingest.py rice FRAMES      against FITS tile compression
python benchmarks/ingest.py many FRAMES      time and memory for each of many small files
python benchmarks/ingest.py large FRAMES     memory for one large stack
python benchmarks/ingest.py start FRAMES     the start-up of --help and info
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import tifffile
from astropy.io import fits

import cbic
from cbic_tools.images import images_under

CBIC = Path(sys.executable).with_name("cbic")
CORES = sorted(os.sched_getaffinity(0))
WRITERS = {"fits": fits.writeto, "tif": tifffile.imwrite}


def timed(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def save(frames, count, folder, suffix):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number, frame in enumerate(islice(cycle(frames), count)):
        WRITERS[suffix](folder / f"{number:06}.{suffix}", frame)
    os.sync()


def start_ingest(work, cores, *options):
    os.sched_setaffinity(0, CORES[:cores])
    words = [CBIC, "ingest", work / "source", work / "archive", *options]
    return psutil.Popen(words, stdout=subprocess.DEVNULL)


def ingest_seconds(work, cores):
    shutil.rmtree(work / "archive", ignore_errors=True)
    os.sync()
    start = time.perf_counter()
    assert start_ingest(work, cores, "-l", "builtin").wait() == 0
    return time.perf_counter() - start


def ingest_with_peak(work, *options):
    """Seconds, and the most memory that all its processes held together, in MB."""
    start, peak = time.perf_counter(), 0
    process = start_ingest(work, len(CORES), *options)
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.05)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 1e6


def in_memory(frames, count):
    for frame in islice(cycle(frames), count):
        assert np.array_equal(cbic.decode(cbic.encode(frame, threads=1), threads=1), frame)


def with_processor_time(function, *arguments):
    """The result, and the seconds that this process and its children spent on a core."""
    before = sum(os.times()[:4])
    return function(*arguments), sum(os.times()[:4]) - before


def speed(suffix, frames, work, count=2000):
    save(frames, count, work / "source", suffix)
    direct, direct_busy = with_processor_time(timed, in_memory, frames, count)
    one, one_busy = with_processor_time(ingest_seconds, work, 1)
    two, two_busy = with_processor_time(ingest_seconds, work, 2)
    shares = f"{direct / one:.0%}, or by processor time {direct_busy / one_busy:.0%},"
    print(f"{count} {suffix} files   seconds  processor")
    print(f"in memory {direct:14.2f}{direct_busy:11.2f}")
    print(f"one core  {one:14.2f}{one_busy:11.2f}   {shares} of the speed in memory")
    print(f"two cores {two:14.2f}{two_busy:11.2f}   {one / two:.2f}x one core")


def rice_and_verify(source, output):
    output.mkdir()
    for path in source.iterdir():
        pixels, header = fits.getdata(path, header=True)
        fits.CompImageHDU(pixels, header, compression_type="RICE_1").writeto(output / path.name)
        assert np.array_equal(fits.getdata(output / path.name), pixels)


def rice(frames, work, count=500):
    save(frames, count, work / "source", "fits")
    seconds = {
        "archive": ingest_seconds(work, 1),
        "rice": timed(rice_and_verify, work / "source", work / "rice"),
    }
    print(f"{count} files of {size_of(work / 'source'):,} bytes, one core, each read back")
    for name, taken in seconds.items():
        print(f"{name:8}{size_of(work / name):14,} bytes {taken:6.2f} s")


def many(frames, work, count=100_000):
    for files in (count // 10, count):
        save([frame[200:232, 200:232] for frame in frames], files, work / "source", "tif")
        shutil.rmtree(work / "archive", ignore_errors=True)
        for run in ("first run", "rerun"):
            seconds, peak = ingest_with_peak(work, "-l", "builtin")
            print(
                f"{files:7,} files, {run}: {seconds / files * 1e3:.3f} ms each, {peak:.0f} MB"
            )


def write_stack(path, frames, count):
    pages, shape = islice(cycle(frames), count), (count, *frames[0].shape)
    if path.suffix == ".tif":
        tifffile.imwrite(path, pages, shape=shape, dtype="i2", bigtiff=True)
        return
    header = fits.PrimaryHDU(np.zeros((1, *shape[1:]), "i2")).header
    header["NAXIS3"] = count
    with fits.StreamingHDU(str(path), header) as stream:
        for page in pages:
            stream.write(page)


def large(frames, work, count=4100):
    """`count` is in MB."""
    frames = [frame.astype("i2") for frame in frames if frame.shape == frames[0].shape]
    for suffix in WRITERS:
        path = work / "source" / f"stack.{suffix}"
        path.parent.mkdir()
        write_stack(path, frames, count * 2**20 // frames[0].nbytes)
        seconds, peak = ingest_with_peak(work)
        print(
            f"{suffix}: {size_of(path.parent):,} to {size_of(work / 'archive'):,} bytes, "
            f"{seconds:.0f} s, {peak:.0f} MB"
        )
        shutil.rmtree(path.parent)
        shutil.rmtree(work / "archive")


def start(frames, work, count=15):
    def run(*words):
        subprocess.run([CBIC, *words], check=True, stdout=subprocess.DEVNULL)

    fits.writeto(work / "frame.fits", frames[0])
    run("encode", work / "frame.fits", "-o", work / "frame.cbic")
    for words in (["--help"], ["info", work / "frame.cbic"]):
        print(f"{words[0]}: {np.median([timed(run, *words) for _ in range(count)]):.3f} s")


def main():
    measures = {measure.__name__: measure for measure in (rice, many, large, start)}
    measures |= {suffix: partial(speed, suffix) for suffix in WRITERS}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("frames", type=Path, help="a folder of 16-bit frames, used in turn")
    parser.add_argument("--count", type=int, nargs=1, default=[])
    arguments = parser.parse_args()
    frames = [image.pixels for image in images_under([arguments.frames])]
    with TemporaryDirectory() as work:
        measures[arguments.measure](frames, Path(work), *arguments.count)


if __name__ == "__main__":
    main()
