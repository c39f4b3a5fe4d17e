"""`gpuclust compile`."""

import click

from gpuclust.cli.messages import plain_messages


@click.command("compile")
@click.argument("topics", nargs=-1)
@plain_messages()
def command(topics: tuple[str, ...]) -> None:
    """Fill the cache of compiled CPU kernels ahead, as for a container image or a cluster.

    TOPICS are any of kmeans, distances, neighbours, trees, scores, medoids and sparse. The default
    is all. The code serves this kind of processor and these versions of the packages.
    """
    from gpuclust.cli.warming import compile_ahead

    compile_ahead(topics, click.echo)
