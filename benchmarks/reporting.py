"""Times calls, and prints Markdown tables."""

import time


def timed(call, *arguments):
    start = time.perf_counter()
    result = call(*arguments)
    return result, time.perf_counter() - start


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(*headings):
    print()
    row(*headings)
    print("|---" * len(headings) + "|")
