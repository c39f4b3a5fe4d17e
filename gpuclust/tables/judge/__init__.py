"""The one judge of what a column is: a measurement, an identifier, a date or something else.

Every command, `segment` and `scan` ask it, so they agree about a file. It sees a column's heading
and its first `JUDGED_ROWS` cells, whether the table is in memory or in a folder of files.

`of_table` (Polars) and `of_arrow` (PyArrow) are the ways in. Each takes the numbers out of the
cells and hands them to `of_numbers`, which weighs the heading (`tables.headings`) against the
signs in the values (`identifiers`, `times`). `verdict` has the records.

Only `of_table` needs Polars.
"""
