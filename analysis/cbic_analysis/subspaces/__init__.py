"""Methods for data that lies on several subspaces."""
