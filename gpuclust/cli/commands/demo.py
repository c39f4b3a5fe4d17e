"""`gpuclust demo`."""

import click

from gpuclust.cli.messages import plain_messages
from gpuclust.cli.options import backend_option


@click.command("demo")
@backend_option
@plain_messages()
def command(backend: str | None) -> None:
    """Compare K-means and complete linkage on a built-in table."""
    from gpuclust.cli.demo import run_demo

    run_demo(backend)
