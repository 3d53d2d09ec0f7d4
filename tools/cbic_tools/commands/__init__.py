"""One module for each command, with `add_arguments(parser)` and `run(arguments)`.

`run` returns the exit status, or None for success.
"""
