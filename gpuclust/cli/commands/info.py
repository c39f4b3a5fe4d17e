"""`gpuclust info`."""

import click

import gpuclust
from gpuclust.cli.messages import plain_messages


@click.command("info")
@click.option(
    "--check",
    is_flag=True,
    help="Run every GPU kernel's self-check on this card, and print a report for a bug tracker. "
    "Ends with status 1 if any fails, or if there is no GPU.",
)
@plain_messages()
def command(check: bool) -> None:
    """Show what will run on this machine, and why."""
    if not check:
        gpuclust.show_config()
    elif not _print_checks():
        raise click.exceptions.Exit(1)


def _print_checks() -> bool:
    """Print each line as it is known, so that a crash shows where it was. True if all passed."""
    # Imported here, so that listing the commands does not load the kernels.
    from gpuclust.kernels import checkup, report

    click.echo(report.as_lines(checkup.environment()) + "\n")
    passed = 0
    failed = 0
    for name, fault in checkup.outcomes():
        if fault:
            failed += 1
            click.echo(f"FAILED  {name}: {fault}")
        else:
            passed += 1
            click.echo(f"ok      {name}")
    click.echo(f"\n{passed} passed, {failed} failed")
    return failed == 0
