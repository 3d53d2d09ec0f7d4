import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from zmq.auth.certs import create_certificates

from cbic.files import check_writable, new_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", type=Path, metavar="NAME", help="writes NAME.key and NAME.key_secret"
    )


def run(arguments: argparse.Namespace) -> None:
    name = arguments.name
    public, secret = Path(f"{name}.key"), Path(f"{name}.key_secret")
    for path in (public, secret):
        check_writable(path)
    # Made in a private folder, so that a full disk leaves no half of a key or of a pair.
    with TemporaryDirectory(dir=name.parent, prefix=".") as drafts:
        public_draft, secret_draft = map(Path, create_certificates(drafts, "draft"))
        with new_file(public, mode=0o644) as public_file:
            public_file.write(public_draft.read_bytes())
            public_file.flush()
            with new_file(secret, mode=0o600) as secret_file:
                secret_file.write(secret_draft.read_bytes())
    print(f"{public}: the public key; give it to the other side")
    print(f"{secret}: the secret key; keep it here")
