"""Counts what the daemon has answered."""

import time
from collections import Counter, defaultdict, deque

from cbic_protocol.messages import Values

RECENT = 1024
_PERCENTILES = (50, 90, 99)


def _percentiles(seconds: deque[float]) -> dict[str, float]:
    ordered = sorted(seconds)
    ranks = {f"p{p}": (len(ordered) * p - 1) // 100 for p in _PERCENTILES} | {"max": -1}
    return {name: round(1000 * ordered[rank], 3) for name, rank in ranks.items()}


class Metrics:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self.received = self.bytes_in = self.bytes_out = 0
        self._errors: Counter[int] = Counter()
        self._served: Counter[str] = Counter()
        self._latencies: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=RECENT))

    def count_success(self, operation: str, seconds: float) -> None:
        self._served[operation] += 1
        self._latencies[operation].append(seconds)

    def count_error(self, code: int) -> None:
        self._errors[code] += 1

    def report(self) -> Values:
        return {
            "uptime_seconds": round(time.monotonic() - self._began, 3),
            "received": self.received,
            "served": dict(self._served),
            "errors": {str(int(code)): n for code, n in sorted(self._errors.items())},
            "bytes_in": self.bytes_in,
            "bytes_out": self.bytes_out,
            "latency_ms": {name: _percentiles(s) for name, s in self._latencies.items()},
        }
