"""Stops long calls into C, from another thread or at Ctrl-C."""

import threading
from collections.abc import Callable
from contextlib import suppress

from cbic._cffi import ffi


class Cancel:
    """Stops the calls that were given it, within milliseconds, from any thread."""

    def __init__(self) -> None:
        self.flag = ffi.new("int *")

    def set(self) -> None:
        self.flag[0] = 1

    def is_set(self) -> bool:
        return bool(self.flag[0])

    def run(self, function: Callable[..., int], *arguments: object) -> int:
        """Call a C function that watches `flag`, and stop it if a signal's handler raises.

        Python runs handlers only on the main thread, and only outside C. So that thread
        waits while another makes the call.
        """
        if threading.current_thread() is not threading.main_thread():
            return function(*arguments)
        results: list[int] = []
        ended = threading.Event()

        def call() -> None:
            try:
                results.append(function(*arguments))
            finally:
                ended.set()

        worker = threading.Thread(target=call)
        try:
            worker.start()
            # A signal that lands on another thread does not wake this one.
            while not ended.wait(0.1):
                continue
        except BaseException as error:
            if isinstance(error, RuntimeError) and worker.ident is None:
                return function(*arguments)  # the system gives no more threads
            self._stop(worker, ended)
            raise
        return results[0]

    def _stop(self, worker: threading.Thread, ended: threading.Event) -> None:
        """The call holds the caller's buffers, so not even a second Ctrl-C may leave it."""
        was_set, self.flag[0] = self.flag[0], 1
        while worker in threading.enumerate() and not ended.is_set():
            with suppress(KeyboardInterrupt):
                ended.wait(0.1)
        self.flag[0] = was_set
