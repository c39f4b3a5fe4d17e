"""Hierarchical clustering: a spanning tree for single linkage, rounds of merges for the others.

To read it, start at `linkage`, which checks the input. `routes` chooses an algorithm, `build` runs
it, and `tree` turns its merges into SciPy's linkage matrix.

A cost is a linkage distance in the form that an algorithm compares: squared, for instance, in
Ward's. A height is the distance itself.
"""
