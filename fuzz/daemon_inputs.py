"""Turns a fuzzer's bytes into messages that are nearly right."""

import sys
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, TypeVar

import msgpack

T = TypeVar("T")

EXTREMES = (0, 1, 2, 3, -1, 17, 255, 1 << 16, 2**31 - 1, 1 << 32, 1 << 43, 1 << 62, 2**64 - 1)
_FLOATS = (0.0, 0.5, -1.5, 2.0, 1e-320, 1e-30, 1e30, 1e308, float("inf"), float("nan"))
_WORDS = ("", "...", "auto", "a\0b", "é" * 300, "name", "dtype", "shape", "<u2", "|O", "YXC")


class Choices:
    """Each choice uses up bytes. Once they run out, it is always the first option."""

    def __init__(self, data: bytes) -> None:
        self._bytes = iter(data)

    def below(self, count: int) -> int:
        return int.from_bytes(self.take(1 if count <= 256 else 4)) % count

    def take(self, size: int) -> bytes:
        return bytes(next(self._bytes, 0) for _ in range(size))

    def one_in(self, count: int) -> bool:
        return self.below(count) == count - 1

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def anything(self, depth: int = 0) -> Any:
        makers: list[Callable[[], Any]] = [
            lambda: self.pick(EXTREMES),
            lambda: self.pick((None, True, False, -(2**63))),
            lambda: self.pick(_FLOATS),
            lambda: self.pick(_WORDS),
            lambda: self.take(self.below(5)).decode("latin-1"),
            lambda: self.pick((b"x", msgpack.ExtType(5, b"x"), msgpack.Timestamp(1 << 40))),
            lambda: [self.anything(depth + 1) for _ in range(self.below(4))],
            lambda: {self.pick((*_WORDS, b"x")): self.anything(depth + 1)},
            lambda: msgpack.unpackb(b"\x91" * self.pick((3, 70, 200)) + b"\x01"),
        ]
        return self.pick(makers if depth < 3 else makers[:6])()

    def spoiled_bytes(self, data: bytes) -> bytes:
        """With a stretch replaced by another, which may be very deeply nested lists."""
        start = self.below(len(data) + 1)
        end = start + self.pick((1, 0, 4, len(data)))
        inserted = b"\x91" * 1010 if self.one_in(8) else self.take(self.pick((1, 0, 4)))
        return data[:start] + inserted + data[end:]

    def spoiled_tree(self, tree: Any) -> Any:
        """With one branch replaced, removed or added."""
        if not isinstance(tree, dict | list) or not tree or self.one_in(8):
            return self.anything()
        tree = deepcopy(tree)
        key = self.pick(list(tree) if isinstance(tree, dict) else range(len(tree)))
        if self.one_in(8):
            del tree[key]
        elif isinstance(tree, dict) and self.one_in(8):
            tree[self.pick((*_WORDS, "error", b"x"))] = self.anything()
        else:
            tree[key] = self.spoiled_tree(tree[key])
        return tree

    def message(self, header: Any, payload: list[bytes], odds: int) -> list[bytes]:
        """Its frames. Each kind of damage is done once in `odds` times."""
        if self.one_in(odds):
            header = self.spoiled_tree(header)
        frames = [msgpack.packb(header), *payload]
        if self.one_in(2 * odds):
            which = self.below(len(frames))
            frames[which] = self.spoiled_bytes(frames[which])
        if self.one_in(4 * odds):
            frames = self.pick(([*frames, b""], frames[:1]))
        return frames


def fuzz(target: Callable[[bytes], object]) -> None:
    """Run under atheris, which takes libFuzzer's options from the command line."""
    import atheris

    for name, module in list(sys.modules.items()):
        if name.startswith(("cbic_daemon.", "cbic_protocol.", "cbic_analysis.")):
            for owner in (module, *(v for v in vars(module).values() if isinstance(v, type))):
                for function in vars(owner).values():
                    if hasattr(function, "__code__") and function.__module__ == name:
                        atheris.instrument_func(function)
    atheris.Setup(sys.argv, target)
    atheris.Fuzz()
