"""The `gpuclust` command.

`commands/` declares each command and its `options.py`. A clustering command becomes a `request.py`,
which runs one of the `methods.py` on a table that is read whole (`whole.py`) or on files that are
read in blocks (`large.py`), and ends with a `report.py`.
"""

import atexit
import gc
import io
import sys
from importlib.util import find_spec


def main() -> None:
    """Run the command line, or say what it needs."""
    if not all(find_spec(package) for package in ("click", "polars")):
        sys.exit('The gpuclust command needs the cli extra: pip install "gpuclust[cli]"')
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows, redirected output uses a code page that lacks most column names' letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Searching Numba's modules for garbage, as they load and at exit, takes a fifth of a short run.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)

    from gpuclust.cli.commands import cli

    cli(prog_name="gpuclust")
