"""A request that the daemon has understood."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from types import UnionType
from typing import Union, get_args, get_origin

import numpy as np

import cbic
from cbic_protocol import Code, Error
from cbic_protocol.messages import Values, brief

_KIND_NAMES = {
    np.ndarray: "an array part",
    bytes: "a bytes part",
    str: "a string",
    int: "an integer",
    bool: "true or false",
    list: "a list",
    dict: "a map",
}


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

    def stop(self, verdict: Error) -> None:
        self.verdict = self.verdict or verdict
        self.cancel.set()

    def adopt(self, cancel: cbic.Cancel) -> None:
        """From now on `stop` sets this cancel. In this order, no `stop` is missed."""
        self.cancel = cancel
        if self.verdict:
            raise self.verdict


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
        self._required = [p.name for p in taken if p.default is p.empty]

    def check(self, values: Values) -> Values:
        """The values to pass on. Nil means absent."""
        given = {name: value for name, value in values.items() if value is not None}
        for name, value in given.items():
            if name not in self._kinds:
                raise Error(Code.ARGUMENT, f"{self.name} takes no value named {brief(name)}")
            if type(value) is not self._kinds[name]:
                raise Error(Code.ARGUMENT, f"`{name}` must be {_KIND_NAMES[self._kinds[name]]}")
        for name in self._required:
            if name not in given:
                kind = _KIND_NAMES[self._kinds[name]]
                raise Error(Code.ARGUMENT, f"{self.name} needs `{name}`, {kind}")
        return given

    def run(self, job: Job) -> Values:
        return self._function(job, **job.values)
