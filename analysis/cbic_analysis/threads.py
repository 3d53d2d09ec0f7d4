"""Keeps many small matrix operations off the thread pools."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

# Threads that import SciPy's or scikit-learn's modules at once can see them half made.
importing = threading.Lock()


@lru_cache(maxsize=1)
def _pools(imported_modules: int) -> Any:
    """Finding them takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


@contextmanager
def one_thread(*, openmp: bool = True) -> Iterator[None]:
    """Limit BLAS, and this thread's use of OpenMP. It serves as a decorator too.

    Their idle threads spin, which on a busy machine makes such work tens of times slower.
    """
    pools = _pools(len(sys.modules))
    # BLAS has one limit for the process. A call that found another's limit in force
    # must not put that back, perhaps after the other has lifted it.
    lowered = [
        pool["filepath"]
        for pool in pools.info()
        if pool["num_threads"] > 1 and (openmp or pool["user_api"] != "openmp")
    ]
    with pools.select(filepath=lowered).limit(limits=1):
        yield


@cache
def keep_blas_on_one_thread() -> None:
    """For good, in a process whose own threads fill the cores."""
    with importing:
        import scipy.linalg  # noqa: F401  (it brings a BLAS of its own)

    _pools(len(sys.modules)).limit(limits=1, user_api="blas")
