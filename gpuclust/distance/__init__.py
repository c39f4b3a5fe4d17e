"""Distances between rows: whole matrices, neighbours, duplicates, and the searches of trees.

A search is like a matrix that is never stored: each query is a row of it, and each point that can
be found is one of its `columns`. It compares ranks, which order pairs as the distance does (see
`formulas.metrics`). There are two ways to make it quick. To prune is to skip whole boxes of points
that are in k-d order. To screen is to compare all points in low precision, which gives `floors`:
lower bounds on the true ranks.
"""
