import pytest

import gpuclust
from tests.segmentation.samples import customers


@pytest.fixture(scope="session")
def result():
    """The generated customers, segmented with no options."""
    return gpuclust.segment(customers())
