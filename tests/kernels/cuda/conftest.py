import os
import sys
from importlib.util import find_spec

import pytest

if find_spec("triton") is None and (sys.platform != "linux" or os.environ.get("CI") != "true"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def run(gpu):
    """Calls a function of `runs`, which needs a device."""
    return lambda function, *args: function(*args)
