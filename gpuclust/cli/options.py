"""The options that every clustering command takes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
_DECIMALS = {"point": ".", "comma": ","}


class _Character(click.Choice[str]):
    """A character that is awkward in a shell, given by its name or as itself."""

    def __init__(self, names: dict[str, str]) -> None:
        super().__init__(list(names), case_sensitive=False)
        self.names = names

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value in self.names.values():
            return str(value)
        return self.names[super().convert(value, param, ctx)]


def _known_encoding(_context: click.Context, _option: click.Parameter, name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is unknown. Try utf-8, utf-16 or cp1252.") from None
    return name


backend_option = click.option(
    "--backend",
    type=click.Choice(["auto", "numpy", "cupy"], case_sensitive=False),
    help="The CPU (numpy), the GPU (cupy), or whichever suits the job. "
    "[default: GPUCLUST_BACKEND, or auto]",
)

clusters_option = click.option(
    "-k", "--clusters", type=click.IntRange(min=1), required=True, help="The number of clusters."
)

_TABLE_OPTIONS = (
    click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path)),
    click.option(
        "--columns",
        metavar="LIST",
        help="Names, positions from 1 and ranges, as in Age,Income or 1-3,7 or 2-. "
        "[default: every column of numbers that is not an identifier]",
    ),
    click.option(
        "--scale", is_flag=True, help="Use z-scores, so that units do not decide the clusters."
    ),
    click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write the rows with their clusters (.csv, .tsv, .parquet), or the labels (.npy).",
    ),
    click.option(
        "--skip-incomplete",
        is_flag=True,
        help="Leave out rows with a missing or non-numeric cell in a used column.",
    ),
    backend_option,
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
)


def table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the file, and the options that become the fields of a `Job`."""
    for option in reversed(_TABLE_OPTIONS):
        command = option(command)
    return command
