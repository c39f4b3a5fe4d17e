"""C-contiguous arrays as traced code sees them: loads and stores, never bounds-checked."""

from typing import Any

from llvmlite import ir

from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.values import I32, I64, Value, pen

_BYTE = ir.IntType(8)
_STREAM_AHEAD = 4096  # bytes


class Memory:
    """An index names the leading axes; a vector runs on from there in memory order."""

    def __init__(self, pointer: Any, element: Any, shape: list[Value]) -> None:
        self._pointer, self.element, self.shape = pointer, element, shape
        self.itemsize = {ops.F32: 4, ops.F64: 8}.get(element) or element.width // 8

    def _address(self, index: Any, value_type: Any) -> Any:
        index = index if isinstance(index, tuple) else (index,)
        offset = ops.cast(0, I64)
        for axis, length in enumerate(self.shape):
            offset = offset * length + (index[axis] if axis < len(index) else 0)
        address = pen.builder.gep(self._pointer, [offset.ir])
        return pen.builder.bitcast(address, value_type.as_pointer())

    def part(self, index: Value) -> "Memory":
        """The array that lies at `index` of the first axis."""
        return Memory(self._address(index, self.element), self.element, self.shape[1:])

    def __getitem__(self, index: Any) -> Value:
        return self.load(index, 0)

    def __setitem__(self, index: Any, value: Any) -> None:
        value = ops.cast(value, self.element)
        pen.builder.store(value.ir, self._address(index, value.ir.type), align=self.itemsize)

    def load(self, index: Any, lanes: int, mask: Value | None = None) -> Value:
        """Read a vector. Lanes outside `mask` are 0, and their memory is not touched."""
        kind = ops.shaped(self.element, lanes)
        address = self._address(index, kind)
        if mask is None:
            return Value(pen.builder.load(address, align=self.itemsize))
        name = f"masked.load.{ops.type_suffix(kind)}.p0"
        zeros = ir.Constant(kind, None)
        return Value(ops.call(name, kind, address, I32(self.itemsize), mask.ir, zeros))

    def store(self, index: Any, value: Value, mask: Value) -> None:
        """Write the lanes inside `mask`."""
        value = ops.cast(value, self.element)
        address = self._address(index, value.ir.type)
        whole = ops.bits(mask) == (1 << mask.lanes) - 1
        with pen.builder.if_else(whole.ir, likely=True) as (everything, some):
            with everything:  # masked stores are slow before AVX-512
                self[index] = value
            with some:
                name = f"masked.store.{ops.type_suffix(value.ir.type)}.p0"
                ops.call(name, ir.VoidType(), value.ir, address, I32(self.itemsize), mask.ir)

    def stream(self, index: Any, lanes: int, mask: Value) -> Value:
        """`load`, on a pass through the array. Masked loads get no hardware prefetch on Zen."""
        for line in range(0, lanes * self.itemsize, 64):
            self.prefetch(index, _STREAM_AHEAD + line)
        return self.load(index, lanes, mask)

    def prefetch(self, index: Any, ahead: int = 0) -> None:
        """Ask for the cache line `ahead` bytes past `index`, which need not lie in the array."""
        address = pen.builder.gep(self._address(index, _BYTE), [I64(ahead)])
        ops.call("prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))


def first_lanes(count: Any, lanes: int) -> Value:
    """The mask of the first `count` lanes, for any 64-bit `count`."""
    return ops.lane_numbers(lanes) < ops.maximum(ops.minimum(count, lanes), 0)
