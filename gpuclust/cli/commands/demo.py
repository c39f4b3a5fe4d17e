"""`gpuclust demo`."""

from pathlib import Path

import click

from gpuclust.cli.messages import plain_messages
from gpuclust.cli.options import backend_option, plot_option


@click.command("demo")
@plot_option
@backend_option
@plain_messages()
def command(plot: Path | None, backend: str | None) -> None:
    """Compare K-means and complete linkage on a built-in table."""
    from gpuclust.cli.demo import run_demo

    run_demo(backend, plot)
