"""Lets Ctrl-C end the command while another library's C code is busy."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

Result = TypeVar("Result")

_BRIEF_BYTES = 1 << 18


def interruptibly(call: Callable[[], Result], size: int) -> Result:
    """`call` works on `size` bytes. An interruption abandons it, so it must write no file."""
    if size <= _BRIEF_BYTES:
        return call()
    outcome: Future[Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=work, daemon=True).start()
    return outcome.result()
