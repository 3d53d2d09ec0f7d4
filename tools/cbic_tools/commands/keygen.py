import argparse
from pathlib import Path

from zmq.auth.certs import create_certificates

from cbic.files import check_writable
from cbic_daemon.listener import umask


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", type=Path, metavar="NAME", help="writes NAME.key and NAME.key_secret"
    )


def run(arguments: argparse.Namespace) -> None:
    name = arguments.name
    public, secret = Path(f"{name}.key"), Path(f"{name}.key_secret")
    for path in (public, secret):
        check_writable(path)
    with umask(0o077):
        create_certificates(name.parent, name.name)
    public.chmod(0o644)
    print(f"{public}: the public key; give it to the other side")
    print(f"{secret}: the secret key; keep it here")
