"""The options that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

LINKAGES = ("single", "complete", "average", "ward")
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
_DECIMALS = {"point": ".", "comma": ","}


class _Character(click.Choice):  # type: ignore[type-arg]  # not generic before Click 8.2
    """A character that is awkward in a shell, given by its name or as itself."""

    def __init__(self, names: dict[str, str]) -> None:
        super().__init__(list(names), case_sensitive=False)
        self.names = names

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value in self.names.values():
            return value
        return self.names[super().convert(value, param, ctx)]


def _known_encoding(_context: click.Context, _option: click.Parameter, name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is unknown. Try utf-8, utf-16 or cp1252.") from None
    return name


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """One decorator that adds these options, in this order."""

    def add_all(command: Command) -> Command:
        for option in reversed(options):  # as stacked decorators apply, from the last up
            command = option(command)
        return command

    return add_all


def _joined(
    _context: click.Context, _option: click.Parameter, lists: tuple[str, ...]
) -> str | None:
    return ",".join(lists) if lists else None


def columns_option(name: str, help: str) -> Callable[[Command], Command]:
    """An option for a list of columns. Repeating it adds to the list, which arrives as one text."""
    return click.option(name, metavar="LIST", multiple=True, callback=_joined, help=help)


backend_option = click.option(
    "--backend",
    type=click.Choice(["auto", "numpy", "cupy"], case_sensitive=False),
    help="The CPU (numpy), the GPU (cupy), or whichever suits the job. "
    "[default: GPUCLUST_BACKEND, or auto]",
)


def _cluster_count(_context: click.Context, _option: click.Parameter, text: str) -> int | None:
    """None stands for auto."""
    if text.lower() == "auto":
        return None
    if not text.isdecimal() or int(text) < 1:
        raise click.BadParameter(f"{text!r} is neither auto nor a whole number of at least 1.")
    return int(text)


clusters_option = click.option(
    "-k",
    "--clusters",
    metavar="N|auto",
    required=True,
    callback=_cluster_count,
    help="The number of clusters, or auto to have it chosen.",
)

plot_option = click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write pictures of the result (.png, .svg or .pdf).",
)


def _metric(_context: click.Context, _option: click.Parameter, name: str) -> str:
    if name.lower() == "precomputed":
        raise click.BadParameter("FILE must hold observations. For distances, use the library.")
    return name.lower()


kmeans_options = together(
    click.option(
        "--metric",
        default="euclidean",
        metavar="NAME",
        show_default=True,
        callback=_metric,
        help="The distance between two rows. K-means takes euclidean, cosine, correlation and "
        "cityblock. Under any other, such as gower, jaccard or nan_euclidean, the centres are "
        "rows of the file: medoids.",
    ),
    click.option(
        "--restarts",
        type=click.IntRange(min=1),
        help="Runs from different starting centres; the best is kept. "
        "[default: 10, or 1 for medoids and when k is chosen]",
    ),
    click.option(
        "--seed",
        type=click.IntRange(0, 2**32 - 1),
        default=0,
        show_default=True,
        help="The same seed gives the same clusters.",
    ),
    click.option(
        "--save",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write the model, with its scaling, for `gpuclust assign` (.json).",
    ),
)

reading_options = together(
    click.option(
        "--separator", type=_Character(_SEPARATORS), help="What separates cells. [default: found]"
    ),
    click.option(
        "--decimal", type=_Character(_DECIMALS), help="The decimal mark. [default: found]"
    ),
    click.option(
        "--header-row",
        type=click.IntRange(min=0),
        metavar="N",
        help="The row of column names, or 0 for none. [default: found]",
    ),
    click.option(
        "--encoding",
        default="utf-8",
        metavar="NAME",
        show_default=True,
        callback=_known_encoding,
        help="The encoding of a text file.",
    ),
    click.option(
        "--sheet",
        metavar="NAME",
        help="A workbook's sheet, by name or by position from 1. [default: its only table]",
    ),
)

_request_options = together(
    columns_option(
        "--columns",
        'Names, positions from 1 and ranges, as in Age,"Income, net" or 1-3,7 or 2-. It may be '
        "repeated. [default: the measurements: no IDs, phones or dates]",
    ),
    click.option(
        "--scale", is_flag=True, help="Use z-scores, so that units do not decide the clusters."
    ),
    click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write the rows and clusters (.csv, .tsv, .xlsx, .parquet), or the labels (.npy).",
    ),
    click.option(
        "--skip-incomplete",
        is_flag=True,
        help="Leave out rows with a missing or non-numeric cell in a used column.",
    ),
    plot_option,
    backend_option,
    reading_options,
)

# The file, and the options that become a `Request`.
table_options = together(
    click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path)),
    _request_options,
)

# The same for K-means, which takes folders and clusters too.
source_options = together(
    click.argument("file", type=click.Path(exists=True, path_type=Path)),
    _request_options,
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="Run on this Dask cluster, whose workers find FILE under the same path.",
    ),
)

date_order_option = click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
    help="The order of day, month and year in dates such as 03/04/2024. [default: found]",
)
customers_options = together(
    click.option(
        "--customers",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Transactions: a table of attributes to join, with a row for each customer.",
    ),
    click.option(
        "--customers-sheet", metavar="NAME", help="The sheet of --customers, by name or position."
    ),
)
as_of_option = click.option(
    "--as-of",
    metavar="YYYY-MM-DD",
    help="Transactions: the day at which recency is measured. [default: the last in FILE]",
)
