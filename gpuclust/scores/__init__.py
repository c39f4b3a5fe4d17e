"""Scores of any labelling."""
