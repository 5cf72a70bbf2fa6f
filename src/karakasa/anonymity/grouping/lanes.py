"""Distances in single precision, eight columns at a time, for the default grouper's searches.

Left to itself, the compiler uses SIMD only on rows of dozens of columns. Here rows are padded with
zeros to a multiple of `LANES`, and the one loop over them is spelled out in vectors.
"""

from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from karakasa.kernels import step

Padded: TypeAlias = NDArray[np.float32]

LANES = 8


def padded(points: NDArray[np.floating], rows: NDArray[np.integer]) -> Padded:
    """Some rows, measured from a median so that no offset or outlier costs precision."""
    sample = np.sort(points[rows[:: 1 + len(rows) // 16]], axis=0)
    columns = points.shape[1]
    result = np.zeros((len(rows), -(-columns // LANES) * LANES), np.float32)
    np.subtract(points.take(rows, axis=0), sample[len(sample) // 2], out=result[:, :columns])
    return result


@step
def apart(first: Padded, i: int, second: Padded, j: int) -> float:
    """The squared distance from first[i] to second[j]."""
    # Unsigned indices spare the test for counting from the end.
    one, other = first[np.uint64(i)], second[np.uint64(j)]
    return inner(one, other, one, other)  # type: ignore[no-any-return]


@intrinsic  # type: ignore[untyped-decorator]
def inner(_typing: Any, _a: Any, _b: Any, _c: Any, _d: Any) -> Any:
    """(a - b)·(c - d), for four rows of `Padded` tables."""
    row = numba.float32[::1]
    vector = ir.VectorType(ir.FloatType(), LANES)

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        rows = [context.make_array(row)(context, builder, argument) for argument in arguments]
        starts = [builder.bitcast(one.data, vector.as_pointer()) for one in rows]
        (columns,) = cgutils.unpack_tuple(builder, rows[0].shape)
        sums = cgutils.alloca_once_value(builder, vector([0.0] * LANES))
        with cgutils.for_range(builder, builder.udiv(columns, columns.type(LANES))) as loop:
            a, b, c, d = (builder.load(builder.gep(at, [loop.index]), align=4) for at in starts)
            terms = builder.fmul(builder.fsub(a, b), builder.fsub(c, d), flags=["contract"])
            builder.store(builder.fadd(builder.load(sums), terms, flags=["contract"]), sums)
        add_lanes = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.FloatType(), [ir.FloatType(), vector]),
            f"llvm.vector.reduce.fadd.v{LANES}f32",
        )
        nothing = ir.FloatType()(-0.0)
        return builder.call(add_lanes, [nothing, builder.load(sums)], fastmath=["reassoc"])

    return numba.float32(row, row, row, row), build
