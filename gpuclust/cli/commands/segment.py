"""`gpuclust segment`."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from gpuclust.cli.messages import plain_messages, tell
from gpuclust.cli.options import (
    as_of_option,
    backend_option,
    columns_option,
    customers_options,
    date_order_option,
    reading_options,
    together,
)

_COLUMN_OPTIONS = (
    ("--features", "LIST", "Segment on these columns only. [default: the measurements]"),
    ("--describe", "LIST", "Compare these across segments, but do not segment on them."),
    ("--outcome", "LIST", "The same for results such as churn, which lead the findings."),
    ("--ignore", "LIST", "Leave these out."),
    ("--categories", "LIST", "Read the numbers in these columns as codes."),
    ("--value", "LIST", "The columns that add up to a customer's worth. [default: found]"),
    ("--id", "COLUMN", "What names a customer. [default: found]"),
    ("--weights", "COLUMN", "A survey's sampling weights. [default: found]"),
    ("--customer", "COLUMN", "Transactions: who bought."),
    ("--date", "COLUMN", "Transactions: when."),
    ("--amount", "COLUMN", "Transactions: for how much; negative for a return."),
    ("--quantity", "COLUMN", "Transactions: with --price, in place of --amount."),
    ("--price", "COLUMN", "Transactions: the price of one unit."),
    (
        "--invoice",
        "COLUMN",
        "Transactions: what tells purchases apart. [default: found, or the day]",
    ),
)
_column_options = together(
    *(
        columns_option(name, text)
        if kind == "LIST"
        else click.option(name, metavar=kind, help=text)
        for name, kind, text in _COLUMN_OPTIONS
    )
)


@click.command("segment")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the report, the tables, the charts and the model.",
)
@click.option(
    "--settings",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The settings.toml of an earlier run, as you edited it. Other options override it.",
)
@click.option("-k", type=click.IntRange(min=1), help="The number of segments. [default: chosen]")
@click.option("--min-k", type=click.IntRange(min=1), help="The fewest to choose. [default: 1]")
@click.option("--max-k", type=click.IntRange(min=1), help="The most to choose. [default: 8]")
@click.option(
    "--min-share",
    type=click.FloatRange(0, 0.5),
    help="The least share of the rows in a chosen segment. [default: 0.05]",
)
@_column_options
@as_of_option
@click.option(
    "--window",
    type=click.IntRange(min=1),
    metavar="DAYS",
    help="Transactions: the days up to --as-of that count. [default: all]",
)
@customers_options
@click.option(
    "--each-row", is_flag=True, help="Segment the rows even if they look like transactions."
)
@click.option(
    "--seed-from",
    type=click.Choice(["ward", "complete", "average"], case_sensitive=False),
    help="Start K-means from a cut of this linkage.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), help="Reruns with one seed agree. [default: 0]"
)
@backend_option
@reading_options
@date_order_option
@plain_messages()
def command(file: Path, output: Path | None, backend: str | None, **options: Any) -> None:
    """Segment the customers in FILE, and explain the segments.

    FILE is a text table, a workbook or Parquet, with a row for each customer. For a log of
    transactions, name its --customer, --date and --amount.

    A LIST holds names, positions from 1 and ranges, as in Age,"Income, net" or 3-7. Repeating
    an option adds to its list.
    """
    from gpuclust.cli.methods import configured
    from gpuclust.segmentation.reporting.folder import check_folder
    from gpuclust.segmentation.run import segment

    if output:
        check_folder(output, file, options["customers"])
    # An option that is left at its default must not override the settings.
    source_of = click.get_current_context().get_parameter_source
    typed = {name: options[name] for name in options if source_of(name) != ParameterSource.DEFAULT}
    with configured(backend):
        result = segment(file, **typed)
    tell("Note", result.notes)
    if output:
        result = result.save(output)
    click.echo(result)
    if output:
        click.echo(f"\nWrote {output}. Open {output / 'report.html'} first.")
    else:
        click.echo("\nFor the report, and each customer's segment, pass -o FOLDER.")
