"""What the atheris fuzzers of files and archives share."""

import resource
import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

_MOST_MEMORY = 3 << 30


def fuzz(
    seeds: Callable[[Path], Iterable[bytes]], check: Callable[[bytes, Path], None]
) -> None:
    """Both functions get a folder to work in. The command line takes libFuzzer's options."""
    import atheris

    with TemporaryDirectory() as work, TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds(Path(work))):
            Path(corpus, str(number)).write_bytes(seed)
            check(seed, Path(work))
        # Only the product, as it is loaded by now; libraries would take minutes.
        for name in [name for name in sys.modules if name.startswith("cbic_tools")]:
            for value in vars(import_module(name)).values():
                if getattr(value, "__module__", None) == name:
                    for member in vars(value).values() if isinstance(value, type) else [value]:
                        if hasattr(member, "__code__"):
                            atheris.instrument_func(member)
        # A huge allocation then raises MemoryError, even if it is never touched.
        resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
        words = [sys.argv[0], "-timeout=20", "-print_final_stats=1", *sys.argv[1:]]
        has_inputs = any(not word.startswith("-") for word in sys.argv[1:])
        atheris.Setup(words + [corpus] * (not has_inputs), lambda data: check(data, Path(work)))
        atheris.Fuzz()
