"""Customer segmentation: from a table to segments that can be explained and acted on.

`run.segment` takes a table through five stages, a folder to each. A stage imports only from the
stages before it. The files of each are listed in the order in which to read them.

1. `reading/`    Reads cells as numbers, dates, categories or a survey's answers (source, columns,
                 answers, reader, headings, tick_lists, dropouts, weights).
                 Turns a log into one row for each customer (log_plan, transactions, log_checks,
                 invoices, summaries, purchases, customers, attributes). Records how numbers were
                 written (notation).
2. `roles/`      Decides what each column is: a feature, an outcome, descriptive, an identifier, a
                 sampling weight or unusable (role, assign_roles, infer_roles, clues,
                 default_features, from_settings, labels, repeated_customers, log_clues).
                 Recognises scales and tick boxes (questions, tallies, numbered_scales,
                 adjoining_codes, answer_order, answer_words, dropouts).
3. `fitting/`    Encodes the features as points, chooses the number of segments, fits K-means and
                 places each row (preparation, skips, encoding, choose_segments, candidates,
                 evidence, decision, placement, solutions).
4. `profiling/`  Describes each segment in the table's own units, and finds its rule and its name
                 (see its guide).
5. `reporting/`  Words the findings, draws the charts and writes the folder with the report
                 (see its guide).

Stages 1 to 4 fill one record, `analysis.Analysis`, and stage 5 only reads it. The user gets both
together, as `result.Segmentation`.

`model.SegmentModel` is the part of that record which is saved. It takes new customers through the
same reading, encoding and placing, in `assignment.py`. `assigning/` holds what that needs besides:
matching the columns, summing up a new log, noticing drift, and counting moves between segments.
`sql/` writes those same steps as one query.

The stages share `options.py` (the user's choices and the limits), `settings.py` (the same and more,
from a file), `wording.py` (figures as text), `shortening.py` (long questions as short phrases) and
`labelled_rows.py` (the user's rows with their segments, as a data frame or a file).
"""
