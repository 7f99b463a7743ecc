"""A matrix product whose every row is summed in the same order.

In a BLAS a row's last bits depend on where it lies in the matrix, so an article's entities would
depend on its batch. thinc's own product is also less than half as fast as this one.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from storywire.models.kernel import F32, instruction, kernel
from storywire.models.lanes import spread

_PANEL = 32  # columns
_TILE_ROWS = 6  # their sums fit in the vector registers


def panels_of(weights: F32) -> F32:
    """The right-hand matrix, in the layout that `product` takes."""
    padded = np.pad(weights, ((0, 0), (0, -weights.shape[1] % _PANEL)))
    return np.array(padded.reshape(len(padded), -1, _PANEL).swapaxes(0, 1), np.float32, order="C")


@kernel
def product(rows: F32, panels: F32) -> F32:
    """With zero columns up to a whole number of panels."""
    result = np.empty((len(rows), len(panels) * _PANEL), np.float32)
    for panel in range(len(panels)):
        for first in range(0, len(rows), _TILE_ROWS):
            _tile(rows[first:], panels[panel], result[first:], panel * _PANEL)
    return result


@instruction
def _tile(typing: Any, rows: Any, panel: Any, result: Any, column: Any) -> Any:
    """Multiply the first few rows by a panel. numba's loops would not keep sums in registers."""

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        left, right, out = (
            context.make_array(kind)(context, build, value)
            for kind, value in zip(signature.args[:3], arguments, strict=False)
        )
        index = context.get_value_type(types.intp)
        lanes = _PANEL if "+avx512f" in context.codegen().magic_tuple()[2] else _PANEL // 2
        vector = ir.VectorType(ir.FloatType(), lanes)
        multiply_add = cgutils.get_or_insert_function(
            build.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{lanes}f32"
        )
        height, depth = cgutils.unpack_tuple(build, left.shape)
        # Rows past the end repeat the first.
        places = [
            build.select(build.icmp_signed("<", index(row), height), index(row), index(0))
            for row in range(_TILE_ROWS)
        ]

        def cell(array: Any, row: Any, offset: Any) -> Any:
            width = build.extract_value(array.shape, 1)
            return build.gep(array.data, [build.add(build.mul(row, width), offset)])

        for lane in map(index, range(0, _PANEL, lanes)):
            sums = [cgutils.alloca_once_value(build, vector(None)) for _ in places]
            with cgutils.for_range(build, depth) as step:
                start = build.bitcast(cell(right, step.index, lane), vector.as_pointer())
                weights = build.load(start, align=4)
                for row, total in zip(places, sums, strict=True):
                    value = spread(build, build.load(cell(left, row, step.index)), lanes)
                    build.store(
                        build.call(multiply_add, [value, weights, build.load(total)]), total
                    )
            for row, total in zip(places, sums, strict=True):
                target = cell(out, row, build.add(arguments[3], lane))
                build.store(build.load(total), build.bitcast(target, vector.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.void(rows, panel, result, column), generate
