"""Serves the analysis package's registry of clustering methods."""

import cbic
from cbic_protocol import Code, Error
from cbic_protocol.messages import Array, Values, brief

_DEEPEST_LISTS = 4


def _is_plain(value: object, depth: int = 0) -> bool:
    if isinstance(value, list):
        return depth < _DEEPEST_LISTS and all(_is_plain(item, depth + 1) for item in value)
    return value is None or isinstance(value, int | float | str)


def cluster(method: str, points: Array, parameters: Values, cancel: cbic.Cancel) -> Values:
    # No other operation needs this package, or what it depends on.
    import cbic_analysis
    from cbic_analysis.threads import keep_blas_on_one_thread

    if method not in cbic_analysis.METHODS:
        known = ", ".join(cbic_analysis.METHODS)
        raise Error(
            Code.UNKNOWN_METHOD,
            f"there is no clustering method named {brief(method)}; this daemon has {known}",
        )
    for name, value in parameters.items():
        if not _is_plain(value):
            raise Error(
                Code.ARGUMENT,
                f"parameter {brief(name)} is not nil, a boolean, a number, a string, "
                f"or lists of those at most {_DEEPEST_LISTS} deep",
            )
    keep_blas_on_one_thread()
    try:
        return cbic_analysis.cluster(points, method, parameters, cancel)
    except ValueError as error:
        raise Error(Code.ARGUMENT, str(error)) from None
