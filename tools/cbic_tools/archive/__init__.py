"""Archives of whole trees. docs/archive-format.md is the specification."""
