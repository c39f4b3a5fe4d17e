"""Run the manual's examples, and refresh the pictures and printed output that the pages show.

Usage: `python docs/examples.py [PAGE ...]`. `tests/test_docs.py` runs the same examples.

A page's examples run in order, in an empty folder:

- A `python` block is executed. A `text` block straight after it holds what it prints.
- In a `console` block, the first line is a command after "$ ", and the rest is what it prints.
- A picture `pictures/NAME.png` on the page is the file `NAME.png` that an example wrote.

Other blocks, such as `sh`, are not run.
"""

import io
import os
import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
from PIL import Image

DOCS = Path(__file__).resolve().parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]

_EXAMPLE = re.compile(
    r"```python\n(?P<code>.*?)```\n(?P<shown>\n```text\n.*?```\n)?"
    r"|```console\n\$ (?P<command>[^\n]*)\n.*?```\n",
    re.DOTALL,
)
_WIDEST = 1300  # pixels


def has_examples(page: Path) -> bool:
    return _EXAMPLE.search(page.read_text("utf-8")) is not None


def pictures_of(page: Path) -> list[str]:
    return re.findall(r"\]\(pictures/([^)]+)\)", page.read_text("utf-8"))


def run_page(page: Path, folder: Path) -> str:
    """Run a page's examples in `folder`. Returns the page's text, with the output of this run."""
    variables: dict[str, object] = {}

    def run_example(example: re.Match[str]) -> str:
        if example["command"]:
            return f"```console\n$ {example['command']}\n{_run_command(example['command'])}```\n"
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(example["code"], page.name, "exec"), variables)
        block = f"```python\n{example['code']}```\n"
        if example["shown"]:
            block += f"\n```text\n{printed.getvalue()}```\n"
        return block

    matplotlib.use("Agg")
    try:
        with chdir(folder):
            return _EXAMPLE.sub(run_example, page.read_text("utf-8"))
    finally:
        plt.close("all")


def _run_command(line: str) -> str:
    command = [sys.executable, "-m", *shlex.split(line)]
    environment = os.environ | {"PYTHONPATH": str(DOCS.parent), "PYTHONUTF8": "1"}
    done = subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, encoding="utf-8", check=True
    )
    return done.stdout


def _keep_small(picture: Path) -> None:
    """Copy a picture into the manual with a palette, which makes it several times smaller."""
    with Image.open(picture) as image:
        image.thumbnail((_WIDEST, _WIDEST))
        with_palette = image.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    with_palette.save(DOCS / "pictures" / picture.name, optimize=True)


def refresh(page: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        page.write_text(run_page(page, Path(scratch)), "utf-8")
        for name in pictures_of(page):
            _keep_small(next(Path(scratch).rglob(name)))


if __name__ == "__main__":
    sys.path.insert(0, str(DOCS.parent))
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        refresh(page)
