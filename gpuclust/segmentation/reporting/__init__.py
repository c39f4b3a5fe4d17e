"""Stage 5: the findings, the printed summary, the charts, the report and their folder."""
