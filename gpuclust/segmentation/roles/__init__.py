"""Stage 2: what each column is used for."""
