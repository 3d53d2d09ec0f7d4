"""What an operator chooses."""

from dataclasses import dataclass, field
from pathlib import Path

from cbic.cores import usable_cores
from cbic_protocol.messages import MAX_PAYLOAD_BYTES
from cbic_protocol.transport import data_folder


@dataclass(frozen=True)
class Settings:
    """Each field is an option of `cbic serve`, whose help describes it."""

    bind: str | None = None
    libraries: Path | None = None
    store: Path = field(default_factory=lambda: data_folder() / "daemon")
    workers: int = field(default_factory=usable_cores)
    socket_mode: int = 0o600
    key: Path | None = None
    allow: Path | None = None
    max_message: int = MAX_PAYLOAD_BYTES
    max_queue: int = 2 * MAX_PAYLOAD_BYTES
    max_unread: int = 64 << 20
    max_seconds: float = 3600
    max_streams: int = 1024
    idle_seconds: float = 300
    grace_seconds: float = 5
