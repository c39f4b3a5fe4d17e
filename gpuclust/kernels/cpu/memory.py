"""C-contiguous arrays as traced code sees them: loads and stores, never bounds-checked."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

from llvmlite import ir

from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.processor import has_masks
from gpuclust.kernels.cpu.values import F32, F64, I32, I64, Number, Value, Variable, output
from gpuclust.kernels.portable.aligned import CACHE_LINE

_STREAM_AHEAD = 4096  # bytes
_BYTE = ir.IntType(8)

Index: TypeAlias = "Number | tuple[Number, ...]"

# What a record of arrays holds: `Array` in Python and in Numba's loops, `Memory` in traced code.
A = TypeVar("A")


class Memory:
    """An array. An index names the leading axes, and a vector runs on from there.

    One of `short_numbers` is only read, and has a function to `widen` each load.
    """

    def __init__(
        self,
        pointer: ir.Value,
        element: ir.Type,
        shape: list[Value],
        widen: Callable[[Value], Value] | None = None,
    ) -> None:
        self._pointer = pointer
        self._widen = widen
        self.element = element
        self.shape = shape
        self.itemsize: int = {F32: 4, F64: 8}.get(element) or element.width // 8

    def _offset(self, index: Index) -> Value:
        index = index if isinstance(index, tuple) else (index,)
        offset = ops.cast(0, I64)
        for axis, length in enumerate(self.shape):
            offset = offset * length + (index[axis] if axis < len(index) else 0)
        return offset

    def _address(self, index: Index, value_type: ir.Type, lane: Number = 0) -> ir.Value:
        address = output.builder.gep(self._pointer, [(self._offset(index) + lane).ir])
        return output.builder.bitcast(address, value_type.as_pointer())

    def part(self, index: Value) -> "Memory":
        """The array that lies at `index` of the first axis."""
        return Memory(self._address(index, self.element), self.element, self.shape[1:], self._widen)

    def viewed_as(self, element: ir.Type) -> "Memory":
        """The same bytes in another type, which may change the length of the last axis."""
        view = Memory(self._address(0, element), element, [])
        view.shape = [*self.shape[:-1], self.shape[-1] * self.itemsize // view.itemsize]
        return view

    def __getitem__(self, index: Index) -> Value:
        """Read a scalar."""
        return self.load(index, 0)

    def __setitem__(self, index: Index, value: Number) -> None:
        """Write a scalar or a whole vector."""
        value = ops.cast(value, self.element)
        output.builder.store(value.ir, self._address(index, value.ir.type), align=self.itemsize)

    def load(self, index: Index, lanes: int, mask: Value | None = None) -> Value:
        """Read a vector. Lanes outside `mask` are 0, and need not lie in the array."""
        stored = self._load_stored(index, lanes, mask)
        return stored if self._widen is None else self._widen(stored)

    def _load_stored(self, index: Index, lanes: int, mask: Value | None = None) -> Value:
        vector = ops.type_of(self.element, lanes)
        address = self._address(index, vector)
        if mask is None:
            return Value(output.builder.load(address, align=self.itemsize))
        if not has_masks(self.itemsize):
            return self._load_and_clear(index, mask)
        name = f"masked.load.{ops.type_suffix(vector)}.p0"
        zeros = ir.Constant(vector, None)
        return Value(ops.intrinsic(name, vector, address, I32(self.itemsize), mask.ir, zeros))

    def _load_and_clear(self, index: Index, mask: Value) -> Value:
        """A masked load without that instruction, for which LLVM would branch at every lane."""
        loaded = Variable(ops.cast(0, self.element, mask.lanes))
        first = self._offset(index)
        is_inside = (first >= 0) & (first + mask.lanes <= self._offset(self.shape[0]))
        with output.builder.if_else(is_inside.ir, likely=True) as (inside, at_an_end):
            with inside:
                loaded.value = ops.where(mask, self._load_stored(index, mask.lanes), 0)
            with at_an_end:
                for lane in ops.each_bit(ops.bits(mask)):
                    address = self._address(index, self.element, lane)
                    scalar = output.builder.load(address, align=self.itemsize)
                    vector = output.builder.insert_element(loaded.value.ir, scalar, lane.ir)
                    loaded.value = Value(vector)
        return loaded.value

    def is_raised(self) -> Value:
        """Whether the array's first flag is set. It is read afresh, as another thread sets it."""
        flag = output.builder.load_atomic(self._address(0, self.element), "monotonic", align=1)
        return Value(flag) != 0

    def store(self, index: Index, value: Value, mask: Value) -> None:
        """Write the lanes inside `mask`."""
        value = ops.cast(value, self.element)
        is_full = ops.bits(mask) == (1 << mask.lanes) - 1
        with output.builder.if_else(is_full.ir, likely=True) as (all_lanes, some_lanes):
            with all_lanes:  # masked stores are slow before AVX-512
                self[index] = value
            with some_lanes:
                self._store_some(index, value, mask)

    def _store_some(self, index: Index, value: Value, mask: Value) -> None:
        if has_masks(self.itemsize):
            name = f"masked.store.{ops.type_suffix(value.ir.type)}.p0"
            address = self._address(index, value.ir.type)
            ops.intrinsic(name, ir.VoidType(), value.ir, address, I32(self.itemsize), mask.ir)
            return
        for lane in ops.each_bit(ops.bits(mask)):
            scalar = output.builder.extract_element(value.ir, lane.ir)
            address = self._address(index, self.element, lane)
            output.builder.store(scalar, address, align=self.itemsize)

    def stream(self, index: Index, lanes: int, mask: Value) -> Value:
        """`load`, on a pass through the array. Masked loads get no hardware prefetch on Zen."""
        for line in range(0, lanes * self.itemsize, CACHE_LINE):
            self.prefetch(index, _STREAM_AHEAD + line)
        return self.load(index, lanes, mask)

    def prefetch(self, index: Index, ahead: int = 0) -> None:
        """Ask for the cache line `ahead` bytes past `index`, which need not lie in the array."""
        address = output.builder.gep(self._address(index, _BYTE), [I64(ahead)])
        for_reading, in_all_levels, as_data = I32(0), I32(3), I32(1)
        ops.intrinsic("prefetch.p0", ir.VoidType(), address, for_reading, in_all_levels, as_data)


def first_lanes(count: Value, lanes: int) -> Value:
    """The mask of the first `count` lanes, for any 64-bit `count`."""
    return ops.lane_numbers(lanes) < ops.maximum(ops.minimum(count, lanes), 0)
