"""Fitting K-means models and using them, without scikit-learn.

A fitter checks the options of a fit, runs it, and returns a `FittedKMeans`. That one record is
what the estimators show as attributes, what a model file holds, and what `choose_k` and the
commands work with.
"""
