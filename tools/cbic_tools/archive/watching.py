"""Tells the files that a sensor has finished from those that it is still writing."""

import time
from pathlib import Path

from cbic_tools.archive.entry import Entry

# An empty or cut image may be a writer's pause. After this many settling times it is final.
_PATIENCE = 30


def _open_for_writing() -> set[str]:
    import psutil

    return {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or []
        if getattr(file, "mode", "w") != "r"
    }


class Watch:
    def __init__(self, source: Path, settle: float) -> None:
        self._source, self.settle = source, settle
        self._being_written: set[str] | None = None
        self._put_off: dict[str, tuple[int, int, int]] = {}

    def next_round(self) -> None:
        self._being_written = None

    def _age(self, entry: Entry) -> float:
        return time.time() - entry.ctime_ns / 1e9

    def may_be_unfinished(self, entry: Entry) -> bool:
        return self._age(entry) < _PATIENCE * max(self.settle, 1)

    def put_off(self, entry: Entry) -> None:
        """Leave a file alone until it changes, or patience ends."""
        self._put_off[entry.path] = entry.signature

    def is_ready(self, entry: Entry) -> bool:
        if self._put_off.get(entry.path) == entry.signature and self.may_be_unfinished(entry):
            return False
        self._put_off.pop(entry.path, None)
        if self._age(entry) < self.settle:
            return False
        if self._being_written is None:
            self._being_written = _open_for_writing()
        return f"{self._source}/{entry.path}" not in self._being_written
