"""Stage 5: the findings, the printed summary, the charts, the reports and their folder.

What is said, in no particular format:

    findings       The headline and the conclusions, as sentences.
    crosstab       Every column by segment, with marks for the differences that hold.
    comparison     The solutions for k - 1, k and k + 1, and which segment splits into which.
    charts         What each chart shows, in the `colours` of the report.

The formats:

    summary        Plain text, for the terminal.
    report         `report.html`, from the files in `templates/`.
    slides         The charts as images, in the `slide_style`.
    workbook       `report.xlsx`, one `sheet` after another.
    settings_file  `settings.toml`.
    folder         Writes all the files, or none.
"""
