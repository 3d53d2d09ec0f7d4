"""Serves the analysis package's registry of clustering methods."""

import cbic
import cbic_analysis
from cbic_protocol import Code, Error
from cbic_protocol.messages import Array, Values, brief


def cluster(method: str, points: Array, parameters: Values, cancel: cbic.Cancel) -> Values:
    if method not in cbic_analysis.METHODS:
        known = ", ".join(cbic_analysis.METHODS)
        raise Error(
            Code.UNKNOWN_METHOD,
            f"there is no clustering method named {brief(method)}; this daemon has {known}",
        )
    try:
        return cbic_analysis.cluster(points, method, parameters, cancel)
    except ValueError as error:
        raise Error(Code.ARGUMENT, str(error)) from None
