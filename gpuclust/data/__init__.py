"""Checking the caller's arrays, and the row sources that K-means reads them through."""
