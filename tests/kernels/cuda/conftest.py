import os
import sys
from importlib.util import find_spec

import pytest

if find_spec("triton") is None and (sys.platform != "linux" or os.environ.get("CI") != "true"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(params=["own arithmetic", "a T4's arithmetic"])
def arithmetic(request, gpu, monkeypatch):
    """Runs a test as it is, and as if the card had no tensor cores and slow float64."""
    from gpuclust.kernels.cuda import settings

    if request.param == "a T4's arithmetic":
        t4 = settings.Card(tensor_cores=False, fast_float64=False)
        if settings.current_card(gpu) == t4:
            pytest.skip("that is this card's own")
        monkeypatch.setattr(settings, "_card_at", lambda capability: t4)
