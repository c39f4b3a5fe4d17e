"""Stage 4: each segment in the table's own units, with its rule and its name."""
