"""Reading and writing users' files. All but `files` and `text` need Polars (the `cli` extra)."""
