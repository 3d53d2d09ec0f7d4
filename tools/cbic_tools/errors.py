"""What the command reports to the user without a traceback."""


class UsageError(Exception):
    """The input cannot be used; the message names the cause."""
