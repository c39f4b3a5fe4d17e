"""Customer segmentation: from a table to segments that can be explained and acted on.

`run.segment` takes a table through five stages, a folder to each. A stage imports only from the
stages before it.

1. `reading/`    Reads cells as numbers, dates or categories. Turns a log of transactions into one
                 row for each customer.
2. `roles/`      Decides what each column is: a feature, an outcome, descriptive, an identifier or
                 unusable.
3. `fitting/`    Encodes the features as points, chooses the number of segments, fits K-means and
                 places each row.
4. `profiling/`  Describes each segment in the table's own units, and finds its rule and its name.
5. `reporting/`  Words the findings, draws the charts and writes the folder with the report.

Stages 1 to 4 fill one record, `analysis.Analysis`, and stage 5 only reads it.

`model.SegmentModel` is the part of that record which is saved. It takes new customers through the
same reading, encoding and placing, and `assigning/` holds what it needs besides: matching the
columns, noticing drift, and counting moves between segments.

The stages share `options.py` (the user's choices and the limits), `wording.py` (figures as text)
and `labelled_rows.py` (the user's rows with their segments, as a data frame or a file).
"""
