"""`gpuclust bench`."""

from pathlib import Path

import click

from gpuclust.cli.messages import plain_messages


@click.command("bench")
@click.argument("jobs", nargs=-1)
@click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    default=60,
    show_default=True,
    help="About how long to run, not counting compilation. More time reaches larger sizes.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="gpuclust-bench",
    show_default=True,
    help="The folder for bench.txt, bench.json and bench.png, which are replaced.",
)
@plain_messages()
def command(jobs: tuple[str, ...], seconds: float, output: Path) -> None:
    """Time NumPy against CuPy, and portable against tuned kernels.

    JOBS are any of distances, kmeans, restarts, single, complete, average, ward and weighted. The
    default is all. The command fails if two backends' answers differ.
    """
    from gpuclust.backend.settings import check_choice
    from gpuclust.bench import summary
    from gpuclust.bench.backends import compare
    from gpuclust.bench.jobs import JOBS

    names = [check_choice("A job", name, JOBS) for name in dict.fromkeys(jobs or JOBS)]
    output.mkdir(parents=True, exist_ok=True)
    records = []
    click.echo(summary.HEADER)
    try:
        for record in compare(names, seconds):
            records.append(record)
            click.echo(summary.line(record))
    finally:
        if records:
            summary.write(records, output)
    click.echo(f"\n{summary.advice(records)}\nThe table, JSON and chart are in {output}.")
    if any(record.agrees is False for record in records):
        raise click.ClickException("Some answers differ between backends. Please report this.")
