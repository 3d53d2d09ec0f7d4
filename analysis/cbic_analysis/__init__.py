"""Clustering and similarity, as scikit-learn estimators and plain functions."""

import lazy_loader

# The stub lists the names. Each loads on first use, since scikit-learn is slow to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
