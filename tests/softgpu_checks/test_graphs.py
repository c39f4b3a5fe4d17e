"""Capture and replay, with what CUDA forbids during a capture."""

from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.fixture
def stream(softgpu, gpu):
    """The current stream, on which no capture outlives the test."""
    with gpu.cuda.Stream(non_blocking=True) as stream:
        yield stream
        with suppress(RuntimeError):
            stream.end_capture()


@pytest.fixture
def values(gpu, stream):
    return gpu.asarray(np.arange(4.0))


def test_captured_work_runs_only_when_replayed(softgpu, stream, values):
    stream.begin_capture()
    values += 1.0
    values *= 2.0
    graph = stream.end_capture()
    assert_array_equal(values.get(), [0, 1, 2, 3])
    with softgpu.counting() as counts:
        graph.launch()
        graph.launch()
    assert_array_equal(values.get(), [6, 10, 14, 18])
    assert counts.calls == counts.replays == 2


def test_a_graph_keeps_no_array_alive(unpooled, stream, values, faults):
    added = unpooled.asarray(np.ones(4))
    stream.begin_capture()
    values += added
    graph = stream.end_capture()
    graph.launch()
    del added
    with faults("outside allocated memory"):
        graph.launch()


def copy(gpu, stream, target, source):
    """CuPy's own copies refuse a capture before they reach the device."""
    runtime = gpu.cuda.runtime
    runtime.memcpyAsync(target, source, HOST.nbytes, runtime.memcpyDefault, stream.ptr)


HOST = np.zeros(4)
FORBIDDEN = {
    "wait for the stream": lambda gpu, stream, values: stream.synchronize(),
    "wait for the device": lambda gpu, stream, values: gpu.cuda.Device().synchronize(),
    "wait for an event": lambda gpu, stream, values: stream.record().synchronize(),
    "download": lambda gpu, stream, values: copy(gpu, stream, HOST.ctypes.data, values.data.ptr),
    "upload": lambda gpu, stream, values: copy(gpu, stream, values.data.ptr, HOST.ctypes.data),
}


@pytest.mark.parametrize("call", FORBIDDEN.values(), ids=FORBIDDEN)
def test_a_wait_or_a_host_copy_spoils_a_capture(gpu, stream, values, call):
    stream.begin_capture()
    with pytest.raises(RuntimeError, match="captur"):
        call(gpu, stream, values)
    with pytest.raises(RuntimeError, match="invalidated"):
        stream.end_capture()
    assert not stream.is_capturing()


def test_a_query_spoils_a_capture(stream):
    stream.begin_capture()
    assert not stream.done
    with pytest.raises(RuntimeError, match="invalidated"):
        stream.end_capture()


@pytest.mark.parametrize("mode", ["Global", "ThreadLocal"])
def test_an_allocation_spoils_a_strict_capture(unpooled, stream, mode):
    stream.begin_capture(getattr(unpooled.cuda.runtime, f"streamCaptureMode{mode}"))
    with pytest.raises(RuntimeError, match="an allocation during a capture"):
        unpooled.empty(4)
    with pytest.raises(RuntimeError, match="invalidated"):
        stream.end_capture()


def test_cupys_relaxed_capture_may_allocate(unpooled, stream, values):
    stream.begin_capture()
    doubled = values + values
    stream.end_capture().launch()
    assert_array_equal(doubled.get(), [0, 2, 4, 6])


def test_the_legacy_stream_is_never_captured(softgpu, gpu):
    values = gpu.asarray(np.ones(4))
    with pytest.raises(RuntimeError, match="captur"):
        gpu.cuda.runtime.streamBeginCapture(0)
    blocking = gpu.cuda.Stream()
    blocking.begin_capture()
    with pytest.raises(RuntimeError, match="legacy stream was used"):
        values += 1.0
    with pytest.raises(RuntimeError, match="invalidated"):
        blocking.end_capture()


def test_a_capture_cannot_wait_for_earlier_work(stream):
    earlier = stream.record()
    stream.begin_capture()
    with pytest.raises(RuntimeError, match="work outside it"):
        stream.wait_event(earlier)


def test_a_download_arrives_no_sooner_than_the_wait(gpu, stream, values):
    pinned = np.frombuffer(gpu.cuda.alloc_pinned_memory(32), count=4)
    pinned[:] = -1
    values.get(out=pinned, blocking=False)
    assert_array_equal(pinned, -1)
    stream.synchronize()
    assert_array_equal(pinned, [0, 1, 2, 3])
