"""The commands: each module here offers one, as `command`, and is found without being listed.

A command imports its work when it runs, so that `--help` is instant.
"""

from importlib import import_module
from pkgutil import iter_modules

import click

import gpuclust


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(gpuclust.__version__, prog_name="gpuclust")
def cli() -> None:
    """Cluster the rows of a table, on the CPU or a GPU.

    Start with `gpuclust demo`, or with `gpuclust kmeans FILE -k auto --scale`.
    """


for _module in iter_modules(__path__):
    cli.add_command(import_module(f"{__name__}.{_module.name}").command)
