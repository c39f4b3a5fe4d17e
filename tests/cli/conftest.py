from inspect import signature

import pytest
from click.testing import CliRunner

from gpuclust.cli.commands import cli

# Before version 8.2, Click keeps standard error apart only if it is asked to.
APART = {"mix_stderr": False} if "mix_stderr" in signature(CliRunner).parameters else {}


@pytest.fixture
def run():
    """Run a command that must end with `status`, and with no traceback."""

    def invoke(*arguments, status=0):
        result = CliRunner(**APART).invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def six_rows(tmp_path):
    """Two groups, with WithinSS 2 each, BetweenSS 150 and TotalSS 154."""
    path = tmp_path / "six.csv"
    path.write_text("id,name,x\n01,a,0\n02,b,1\n03,c,2\n04,d,10\n05,e,11\n06,f,12\n")
    return path
