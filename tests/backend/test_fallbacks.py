import warnings

import pytest

import gpuclust
from gpuclust.backend import fallbacks
from gpuclust.backend.fallbacks import FallbackWarning, has_fallen_back, record_fallback


def test_a_fallback_warns_once_with_its_reason_and_remedy(monkeypatch):
    monkeypatch.setattr(fallbacks, "_recorded", {})
    assert not has_fallen_back("graphs")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        record_fallback("graphs", "a replay\n  differed", "Update the driver.")
        record_fallback("graphs", "of something else", "Do something else.")
    (warning,) = caught
    assert (warning.category, warning.filename) == (FallbackWarning, __file__)
    assert "graphs, because a replay differed" in str(warning.message)
    assert str(warning.message).endswith("Update the driver.")
    assert fallbacks.recorded_fallbacks() == {"graphs": ("a replay differed", "Update the driver.")}


def test_it_is_recorded_even_if_warnings_are_errors(monkeypatch):
    monkeypatch.setattr(fallbacks, "_recorded", {})
    with warnings.catch_warnings(action="error"), pytest.raises(FallbackWarning):
        record_fallback("graphs", "a replay differed", "Update the driver.")
    assert has_fallen_back("graphs")


def test_the_warning_points_past_the_standard_library(fake_cupy, monkeypatch):
    """A fit's first kernel is called by way of `functools.cached_property`."""
    monkeypatch.setattr(fallbacks, "_recorded", {})
    with pytest.warns(FallbackWarning) as caught:
        gpuclust.KMeans(1, backend="cupy").fit([[0.0], [1.0]])
    assert [warning.filename for warning in caught] == [__file__]
