"""A request that the daemon has understood."""

import inspect
import math
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from types import UnionType
from typing import Union, get_args, get_origin

import cbic
from cbic_protocol import Code, Error
from cbic_protocol.messages import KIND_NAMES, Values, brief


@dataclass(eq=False)
class Job:
    client: bytes
    arrived: float
    size: int
    deadline: float
    id: int | None = None
    operation: "Operation | None" = None
    values: Values = field(default_factory=dict)
    started: float = math.inf
    cancel: cbic.Cancel = field(default_factory=cbic.Cancel)
    verdict: Error | None = None
    """Why it was stopped."""
    stopped: float = math.inf
    is_answered: bool = False

    def stop(self, verdict: Error) -> None:
        self.verdict = self.verdict or verdict
        self.stopped = min(self.stopped, time.monotonic())
        self.cancel.set()

    def adopt(self, cancel: cbic.Cancel) -> None:
        """From now on `stop` sets this cancel. In this order, no `stop` is missed."""
        self.cancel = cancel
        if self.verdict:
            raise self.verdict


def check_known(owner: str, fields: Values, known: Collection[str]) -> None:
    """A field from a later release, or a misspelt one, might have changed the result."""
    for name, value in fields.items():
        if name not in known and value is not None:
            listed = ", ".join(known) or "none"
            raise Error(
                Code.UNKNOWN_FIELD, f"{owner} has no field named {brief(name)}; it has {listed}"
            )


def _kind(annotation: object) -> type:
    """`list` for `list[int] | None`."""
    if get_origin(annotation) in (Union, UnionType):
        annotation = get_args(annotation)[0]
    kind = get_origin(annotation) or annotation
    assert isinstance(kind, type)
    return kind


class Operation:
    """A function of a job, whose keyword-only parameters are the values that it takes."""

    def __init__(self, function: Callable[..., Values]) -> None:
        self.name, self._function = function.__name__, function
        parameters = inspect.signature(function).parameters.values()
        taken = [p for p in parameters if p.kind is p.KEYWORD_ONLY]
        self._kinds = {p.name: _kind(p.annotation) for p in taken}
        self.arguments = list(self._kinds)
        self._required = [p.name for p in taken if p.default is p.empty]

    def check(self, values: Values) -> Values:
        """The values to pass on. Nil means absent."""
        check_known(self.name, values, self._kinds)
        given = {name: value for name, value in values.items() if value is not None}
        for name, value in given.items():
            if type(value) is not self._kinds[name]:
                raise Error(Code.ARGUMENT, f"`{name}` must be {KIND_NAMES[self._kinds[name]]}")
        for name in self._required:
            if name not in given:
                kind = KIND_NAMES[self._kinds[name]]
                raise Error(Code.ARGUMENT, f"{self.name} needs `{name}`, {kind}")
        return given

    def run(self, job: Job) -> Values:
        return self._function(job, **job.values)
