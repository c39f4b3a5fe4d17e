"""Stage 1: a table's cells as numbers, dates and categories, and a log as one row per customer."""
