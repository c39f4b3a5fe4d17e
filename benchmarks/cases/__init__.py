"""One module of cases per feature."""
