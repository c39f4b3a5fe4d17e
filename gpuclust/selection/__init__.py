"""Choosing the number of clusters.

`choose.py` has the public function, and `chooser.py` its work. It answers two questions apart.
Which k is best:

1. `search.py` decides which values of k to try.
2. `candidates.py` makes a clustering for each, from K-means (`sweep.py`) or from the cuts of a
   tree, and `scoring.py` scores it on the rows of `examined.py`. `by_medoids.py` does both under
   a metric that has no mean.
3. `recommendation.py` ranks them by their silhouettes and `elbows.py`.

Whether there are groups at all is the job of `evidence/`, which `segment` uses too. For other
metrics it works on `coordinates.py`. `reasons.py` puts both answers in words, and `choice.py` holds
the result.

`gap.py` and `stability.py` are further measures, computed on request.
"""
