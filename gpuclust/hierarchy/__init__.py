"""Hierarchical clustering: a spanning tree for single linkage, rounds of merges for the others."""
