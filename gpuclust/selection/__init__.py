"""Choosing k: the sweep over k, the stability of clusters, and the tests for structure."""
