"""The registry of methods that the `cluster` request serves."""

from collections.abc import Callable

import cbic
from cbic_protocol import Code, Error
from cbic_protocol.messages import Array, Values, brief

Method = Callable[[Array, Values, cbic.Cancel], Values]
"""Takes points and parameters, and returns `labels` and any other results.

It stops soon after the cancel is set, and raises ValueError for bad input.
"""

METHODS: dict[str, Method] = {}


def cluster(method: str, points: Array, parameters: Values, cancel: cbic.Cancel) -> Values:
    if method not in METHODS:
        known = ", ".join(METHODS) or "none"
        raise Error(
            Code.UNKNOWN_METHOD,
            f"there is no clustering method named {brief(method)}; this daemon has {known}",
        )
    try:
        return METHODS[method](points, parameters, cancel)
    except ValueError as error:
        raise Error(Code.ARGUMENT, str(error)) from None
