"""The messages of the cbic daemon, and its clients. Nothing here needs the codec."""

from cbic_protocol.async_client import AsyncClient
from cbic_protocol.client import Client
from cbic_protocol.errors import BusyError, Code, DeadlineError, Error
from cbic_protocol.requests import Info

__all__ = ["AsyncClient", "BusyError", "Client", "Code", "DeadlineError", "Error", "Info"]
