"""Bregman and information geometry: divergences, centroids and clustering."""
