"""Choosing the number of clusters.

`choose.py` has the public function. Its steps are:

1. `search.py` decides which values of k to try.
2. `candidates.py` makes and scores a clustering for each, from K-means (`sweep.py`) or from the
   cuts of a tree.
3. `elbows.py` finds where WithinSS bends.
4. `recommendation.py` takes the strongest elbow that passes the test for structure
   (`structure.py`), which compares it with data that has no clusters (`reference.py`).
5. `reasons.py` puts that in words, and `choice.py` holds the result.

`gap.py` and `stability.py` are further evidence, computed on request.
"""
