"""A model as one SQL query, in the part of SQL that SQLite and DuckDB share.

The query is a chain of small named steps, which do what `SegmentModel.assign` does.

- `syntax`    The chain, and names, text and numbers as SQL. Users' text enters only through it.
- `tables`    Names the user's tables and columns, and numbers the rows.
- `cells`     Reads columns as numbers, IDs and answers, whether they are stored as such or as text.
- `dates`     Reads a column as days from 1970.
- `log`       Sums up a log by customer, and joins the table of attributes.
- `segments`  Encodes the features and finds the nearest centre. `segments_query` is the way in.
"""
