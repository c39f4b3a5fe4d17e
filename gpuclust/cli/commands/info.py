"""`gpuclust info`."""

import click

import gpuclust
from gpuclust.cli.messages import plain_messages


@click.command("info")
@plain_messages()
def command() -> None:
    """Show what will run on this machine, and why."""
    gpuclust.show_config()
