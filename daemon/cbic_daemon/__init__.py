"""The cbic daemon: a ZeroMQ server that keeps libraries mapped."""

from cbic_daemon.server import Server
from cbic_daemon.settings import Settings

__all__ = ["Server", "Settings"]
