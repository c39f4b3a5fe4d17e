"""Old cards and old drivers run the Triton kernels. CuPy knows one card in a process."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SCRIPT = """
import json
import tests.softgpu as softgpu
import numpy as np
import gpuclust

X = np.random.default_rng(0).normal(size=(150, 40)).astype("float32")
model = gpuclust.KMeans(20, init=X[:20], max_iter=1, backend="numpy").fit(X)
with softgpu.counting() as counts:
    labels = model.set_params(backend="cupy").predict(X)
    distances = gpuclust.pdist(X, backend="cupy")
np.testing.assert_array_equal(labels, model.labels_)
np.testing.assert_allclose(distances, gpuclust.pdist(X, backend="numpy"), rtol=1e-5)
assert not softgpu.take_faults()
print(json.dumps(counts.by_triton_kernel))
"""


def on_device(capability, driver, script):
    """Run a script on a software device of this kind, with each warning an error."""
    card = {"SOFTGPU_CAPABILITY": str(capability), "SOFTGPU_DRIVER": driver}
    command = [sys.executable, "-W", "error::UserWarning", "-c", script]
    return subprocess.run(command, env=os.environ | card, capture_output=True, text=True)


@pytest.mark.parametrize(("capability", "driver"), [(75, "12.4"), (90, "12.4"), (120, "12.4")])
def test_the_kernels_load_and_give_the_cpus_results(softgpu, capability, driver):
    result = on_device(capability, driver, SCRIPT)
    assert result.returncode == 0, result.stderr
    launched = json.loads(result.stdout)
    assert len(launched) >= 3  # column statistics, the nearest centre and distances


def test_tritons_own_choice_of_assembler_would_be_refused(softgpu):
    """So the test above can fail. It also shows what a user sees when a kernel does not load."""
    nvidia = pytest.importorskip("triton.backends.nvidia.compiler")
    if nvidia.get_ptxas(90).version.startswith("12."):
        pytest.skip("this Triton assembles with CUDA 12")
    as_triton_chooses = """
import tests.softgpu
import gpuclust
from gpuclust.kernels.cuda import compiler

compiler._assembling_backend = lambda backend, driver: backend
gpuclust.pdist([[0.0], [1.0]], backend="cupy")
"""
    last_line = on_device(90, "12.4", as_triton_chooses).stderr.splitlines()[-1]
    assert "FallbackWarning" in last_line
    assert "because it did not load" in last_line
