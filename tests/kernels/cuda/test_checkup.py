"""`gpuclust info --check` tries every kernel, and prints what can be pasted into a bug tracker."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

from gpuclust.cli.commands import cli
from gpuclust.kernels import checkup, cuda
from gpuclust.kernels.cuda import self_checks
from gpuclust.kernels.portable import sums
from tests.conftest import forget_devices

KERNEL_NAMES = {kernel.__name__ for kernel in cuda.KERNELS}


def report():
    result = CliRunner().invoke(cli, ["info", "--check"], catch_exceptions=False)
    return result.exit_code, result.output.splitlines()


@pytest.fixture
def one_kernel(gpu, monkeypatch):
    """Makes a function the only Triton kernel, in the place of `column_statistics`."""

    def install(function):
        function.__name__ = "column_statistics"
        monkeypatch.setattr(cuda, "KERNELS", (function,))
        forget_devices()

    yield install
    monkeypatch.undo()
    forget_devices()


def test_every_kernel_has_an_example():
    assert {label.split()[0] for label in self_checks.EXAMPLES} == KERNEL_NAMES


@pytest.mark.slow
def test_every_kernel_and_graphs_pass(gpu):
    status, lines = report()
    assert status == 0, "\n".join(lines)
    passed = {line.split()[1] for line in lines if line.startswith("ok ")}
    assert passed == KERNEL_NAMES | {"graphs"}
    facts = {line.split()[0] for line in lines[: lines.index("")]}
    assert facts >= {"gpuclust", "Python", "system", "cupy", "triton", "driver", "card"}


def test_a_wrong_kernel_fails(one_kernel):
    one_kernel(lambda rows: sums.column_statistics(rows) + 1)
    status, lines = report()
    assert status == 1
    (failure,) = (line for line in lines if line.startswith("FAILED"))
    assert failure.startswith("FAILED  column_statistics: it got")
    assert lines[-1] == "1 passed, 1 failed"


def test_a_kernel_with_no_example_is_not_passed_over(one_kernel, monkeypatch):
    one_kernel(lambda rows: sums.column_statistics(rows))
    monkeypatch.setattr(self_checks, "EXAMPLES", {})
    assert "FAILED  column_statistics: it has no example to be checked on" in report()[1]


def test_an_error_is_reported_without_the_users_folders(one_kernel):
    def unreadable(rows):
        raise PermissionError("cannot open '/home/ada lovelace/.triton/kernel.zip'")

    one_kernel(unreadable)
    assert (
        "FAILED  column_statistics: its self-check failed "
        "(PermissionError: cannot open '.../kernel.zip')"
    ) in report()[1]


def test_with_no_gpu_the_reason_is_the_one_failure(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    forget_devices()
    status, lines = report()
    forget_devices()
    assert status == 1
    assert lines[-3:] == ["FAILED  GPU: CuPy is not installed", "", "0 passed, 1 failed"]


def test_triton_adds_nothing_when_the_command_ends():
    script = "import gpuclust.kernels.cuda, gpuclust.cli; gpuclust.cli.main()"
    result = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"no file C:\Users\ada\cache\a.zip", "no file .../a.zip"),
        ("at ~/work/x.py:3 on engine7, as ada", "at .../x.py:3 on ..., as ..."),
        ("1/2 of a/b is adapted", "1/2 of a/b is adapted"),
    ],
)
def test_private_names_are_left_out(monkeypatch, text, expected):
    monkeypatch.setattr(checkup.platform, "node", lambda: "engine7")
    monkeypatch.setattr(checkup.getpass, "getuser", lambda: "ada")
    assert checkup.without_private_names(text) == expected
