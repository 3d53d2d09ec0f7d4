"""The `cbic` command."""
