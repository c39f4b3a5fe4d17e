"""Reading and writing users' files.

The way in: `read.read_table` picks a reader (`delimited`, `workbook`, `npy`, `parquet`), and
`frames` wraps a data frame. Each gives a `table.Table`, whose cells are as stored. `contents`
decompresses a file and says what it is. Text goes through `decoding` and `quotes` to Arrow's
reader, and `compact` shrinks a large one. For text and workbooks, `layout`, `header` and
`survey_header` find where the table starts from its first `rows`, and `body` removes totals and
footnotes. `sheet_markup` finds a workbook's merged cells, formulas and currency formats, and
`sheet_cells` deals with them.

From cells to values: `numbers` (with `decimals`, `currencies` and `myriads`) and `dates` (with
`calendar_days`) read cells as people write them. `columns` finds the columns that a user lists,
`judge/` says what the others are, with the words of `headings`, and `features` gives the matrix to
cluster.

The way out: `write` puts results beside their rows, through `write_text` or `write_sheet`, and
`files` makes each write all or nothing.

`arguments`, `files`, `headings`, `npy`, `parquet`, `text` and most of `judge/` work without Polars.
The rest need the `cli` extra.
"""
