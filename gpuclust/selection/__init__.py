"""Choosing the number of clusters.

`choose.py` is the way in. It has `search.py` gather `candidates.py`, a clustering for each k, from
a `sweep.py` of K-means or from the cuts of a tree. `verdict.py` then takes the candidates at which
WithinSS bends most (`elbows.py`), and recommends the first that passes the test in `trial.py`
against data without clusters (`structure.py`). `reasons.py` puts that in words.
"""
