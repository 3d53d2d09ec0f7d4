"""Keeps many small matrix operations off the thread pools."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _pools() -> Any:
    # Finding the pools takes milliseconds. Importing scikit-learn has loaded them all.
    return ThreadpoolController()


@contextmanager
def one_thread(pool: str | None = None) -> Iterator[None]:
    """Limit the "blas" pool, or by default OpenMP's as well. It serves as a decorator too.

    Their idle threads spin, which on a busy machine makes such work tens of times slower.
    """
    with _pools().limit(limits=1, user_api=pool):
        yield
