import argparse
import json

from cbic_protocol import Client, Code
from cbic_protocol.messages import Values
from cbic_tools.arguments import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--daemon", metavar="ENDPOINT", help="default: CBIC_ENDPOINT, else the private socket"
    )
    parser.add_argument(
        "--timeout", type=positive, default=5, metavar="SECONDS", help="default: 5"
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of the text")


def _listed(values: Values) -> str:
    pairs = (f"{k} {v:,}" if isinstance(v, int) else f"{k} {v}" for k, v in values.items())
    return ", ".join(pairs) or "none"


def _print_text(status: Values) -> None:
    names = {str(code.value): code.name.lower() for code in Code}
    state = "stopping" if status["stopping"] else "serving"
    lines = {
        "state": f"{state}, pid {status['pid']}, up {status['uptime_seconds']:,.0f} s",
        "versions": _listed(status["versions"]),
        "workers": status["workers"],
        "limits": _listed(status["limits"]),
        "queue": _listed(status["queue"]),
        "streams": _listed(status["streams"]),
        "requests": _listed({name: status[name] for name in ("received", "undelivered")}),
        "errors": _listed({names.get(code, code): n for code, n in status["errors"].items()}),
        "bytes": _listed({"in": status["bytes_in"], "out": status["bytes_out"]}),
    }
    for name, count in status["served"].items():
        lines[name] = f"{count:,} served; ms: {_listed(status['latency_ms'][name])}"
    for title, text in lines.items():
        print(f"{title:15}{text}")


def run(arguments: argparse.Namespace) -> None:
    with Client(arguments.daemon, arguments.timeout) as client:
        status = client.status()
    if arguments.json:
        print(json.dumps(status, indent=2))
    else:
        _print_text(status)
