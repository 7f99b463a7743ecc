"""Instructions that numba would not choose: sums in a fixed order of lanes, and prefetching."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from storywire.models.kernel import instruction

LANES = 16


def spread(build: Any, value: Any, lanes: int = LANES) -> Any:
    """Code for a vector that has `value` in every lane."""
    single = build.insert_element(ir.VectorType(value.type, lanes)(None), value, cgutils.int32_t(0))
    return build.shuffle_vector(single, single, ir.VectorType(cgutils.int32_t, lanes)(None))


@instruction
def weigh(
    typing: Any, row: Any, extra: Any, factors: Any, skipped: Any, weights: Any, running: Any
) -> Any:
    """Set `weights` to (row + extra) × factors, with zero at `skipped`, and return their sum.

    Column c is in lane c mod LANES, and `running` gets the sum of the lanes up to each one. The
    arrays are contiguous float32, a whole number of lanes long. Every processor gets the same bits.
    """

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        floats, numbers = (ir.VectorType(kind, LANES) for kind in (ir.FloatType(), cgutils.int32_t))
        arrays = {
            place: context.make_array(signature.args[place])(context, build, arguments[place])
            for place in (0, 2, 4, 5)
        }

        def block(place: int, start: Any) -> Any:
            return build.bitcast(build.gep(arrays[place].data, [start]), floats.as_pointer())

        zero, width = cgutils.intp_t(0), build.extract_value(arrays[2].shape, 0)
        sums = cgutils.alloca_once_value(build, floats(None))
        with cgutils.for_range_slice(build, zero, width, cgutils.intp_t(LANES)) as (start, _):
            values = build.fadd(build.load(block(0, start), align=4), spread(build, arguments[1]))
            values = build.fmul(values, build.load(block(2, start), align=4))
            lane = spread(build, build.trunc(build.sub(arguments[3], start), cgutils.int32_t))
            is_skipped = build.icmp_signed("==", lane, numbers(list(range(LANES))))
            values = build.select(is_skipped, floats(None), values)
            build.store(values, block(4, start), align=4)
            build.store(build.fadd(build.load(sums), values), sums)
        total = build.load(sums)
        for shift in (1, 2, 4, 8):
            order = numbers([LANES + lane - shift for lane in range(LANES)])
            total = build.fadd(total, build.shuffle_vector(floats(None), total, order))
        build.store(total, block(5, zero), align=4)
        return build.extract_element(total, cgutils.int32_t(LANES - 1))

    return types.float32(row, types.float32, factors, types.intp, weights, running), generate


@instruction
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start loading an element of a contiguous array, by its flat index. Any index is safe."""

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, build, arguments[0]).data
        address = build.bitcast(build.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(build.module, kind, "llvm.prefetch.p0")
        build.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])
        return context.get_dummy_value()

    return types.void(array, types.intp), generate
