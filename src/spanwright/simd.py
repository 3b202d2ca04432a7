"""Sixteen float32 lanes as one value inside kernels, and a few machine operations.

Rows of scores are too short for LLVM's loop vectoriser, so kernels spell the vectors out.
Everything here is portable LLVM IR, lowered to whatever the CPU has. `+`, `-`, `*` and `/`
work lane by lane.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANES = 16
Vector = Any

_F32, _I32, _I64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_FLOATS, _INTS = ir.VectorType(_F32, LANES), ir.VectorType(_I32, LANES)


def padded(count: int) -> int:
    """The width of a row that holds `count` scores."""
    return -(-count // LANES) * LANES


def rows(count: int, width: int, dtype: Any = np.float32) -> NDArray[Any]:
    """A matrix of zeros that starts on a cache line. Untouched rows take no memory."""
    flat = np.zeros(count * width + LANES, dtype)
    start = -flat.ctypes.data % 64 // flat.itemsize
    return flat[start : start + count * width].reshape(count, width)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_VECTOR = _VectorType("float32x16")
register_model(_VectorType)(lambda dmm, kind: models.PrimitiveModel(dmm, kind, _FLOATS))


def operation(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make an @intrinsic from a function of an IR builder and IR values.

    An argument type of None stands for a C-contiguous matrix, which arrives as a `_Matrix`.
    """

    def declare(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = [
                _Matrix(context, builder, kind, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            value = emit(builder, *operands)
            return context.get_dummy_value() if result is types.none else value

        def typed(*given: Any) -> Any:
            return result(*(a or g for a, g in zip(arguments, given, strict=True))), generate

        by_arity = (  # Numba reads the parameter list, so it cannot be *args.
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
            lambda _, a, b, c, d: typed(a, b, c, d),
        )
        definition = by_arity[len(arguments) - 1]
        definition.__name__, definition.__doc__ = emit.__name__, emit.__doc__
        return cast(Callable[..., Any], intrinsic(definition))

    return declare


class _Matrix:
    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        if kind.ndim > 2 or kind.layout != "C":
            raise TypeError(f"expected a C-contiguous matrix, not {kind}")
        self.context, self.builder, self.dtype = context, builder, kind.dtype
        self.array = context.make_array(kind)(context, builder, value)
        shape = cgutils.unpack_tuple(builder, self.array.shape)
        self.height, self.width = [_I64(1), *shape][-2:]  # A flat array is one row.

    def cell(self, row: Any, column: Any) -> Any:
        offset = self.builder.add(self.builder.mul(row, self.width), column)
        return self.builder.gep(self.array.data, [offset])

    def vector(self, row: Any, column: Any, kind: Any = _FLOATS, count: Any = None) -> Any:
        """A pointer to a vector, of which all the lanes are used, or the first `count`."""
        if numba.config.BOUNDSCHECK:
            last = self.builder.sub(self.builder.add(column, count or _I64(kind.count)), _I64(1))
            for index, size in (row, self.height), (column, self.width), (last, self.width):
                outside = self.builder.icmp_unsigned(">=", index, size)
                with self.builder.if_then(outside, likely=False):
                    self.context.call_conv.return_user_exc(
                        self.builder, IndexError, ("vector is out of bounds",)
                    )
        return self.builder.bitcast(self.cell(row, column), kind.as_pointer())


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _prefetch(builder: Any, pointer: Any) -> None:
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _I32(0), _I32(3), _I32(1))


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(_INTS, lanes))


def _all(value: float) -> Any:
    return ir.Constant(_FLOATS, [value] * LANES)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return call(builder, "llvm.fmuladd.v16f32", _FLOATS, a, b, c)


def _reduce(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for step in 8, 4, 2, 1:
        vector = combine(vector, _shuffle(builder, vector, [i ^ step for i in range(LANES)]))
    return builder.extract_element(vector, _I32(0))


def _arithmetic(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: _VECTOR if a == b == _VECTOR else None)
    lower_builtin(symbol, _VECTOR, _VECTOR)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values)
    )


_arithmetic(operator.add, "fadd")
_arithmetic(operator.iadd, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")


@operation(_VECTOR, None, types.int64, types.int64)
def load(builder: Any, matrix: _Matrix, row: Any, column: Any) -> Any:
    """matrix[row, column : column + LANES], from float32 or int16"""
    if matrix.dtype == types.int16:
        shorts = matrix.vector(row, column, ir.VectorType(ir.IntType(16), LANES))
        return builder.sitofp(builder.load(shorts, align=2), _FLOATS)
    return builder.load(matrix.vector(row, column), align=4)


@operation(types.none, None, types.int64, types.int64, _VECTOR)
def store(builder: Any, matrix: _Matrix, row: Any, column: Any, vector: Any) -> None:
    """matrix[row, column : column + LANES] = vector"""
    builder.store(vector, matrix.vector(row, column), align=4)


@operation(types.none, None, types.int64, types.int64)
def prefetch(builder: Any, matrix: _Matrix, row: Any, column: Any) -> None:
    """Start fetching matrix[row, column] into the cache. Any index is safe."""
    _prefetch(builder, builder.bitcast(matrix.cell(row, column), cgutils.voidptr_t))


@operation(types.none, types.int64)
def prefetch_address(builder: Any, address: Any) -> None:
    """Start fetching what is at an address into the cache. Any address is safe."""
    _prefetch(builder, builder.inttoptr(address, cgutils.voidptr_t))


@operation(_VECTOR, types.float32)
def splat(builder: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _shuffle(builder, builder.insert_element(_all(0.0), value, _I32(0)), [0] * LANES)


@operation(_VECTOR, _VECTOR, _VECTOR, _VECTOR)
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c"""
    return _fma(builder, a, b, c)


@operation(_VECTOR, _VECTOR, _VECTOR)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return _larger(builder, a, b)


@operation(types.float32, _VECTOR)
def lane_sum(builder: Any, vector: Any) -> Any:
    return _reduce(builder, vector, builder.fadd)


@operation(types.float32, _VECTOR)
def lane_max(builder: Any, vector: Any) -> Any:
    return _reduce(builder, vector, lambda a, b: _larger(builder, a, b))


@operation(types.int64, _VECTOR, _VECTOR)
def at_least(builder: Any, a: Any, b: Any) -> Any:
    """A bit mask of the lanes in which a >= b."""
    return builder.zext(builder.bitcast(builder.fcmp_ordered(">=", a, b), ir.IntType(LANES)), _I64)


@operation(_VECTOR, _VECTOR, _VECTOR)
def zero_below(builder: Any, vector: Any, floor: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">=", vector, floor), vector, _all(0.0))


@operation(types.int64, types.int64)
def lowest_bit(builder: Any, mask: Any) -> Any:
    """The position of the lowest bit that is set; 64 if none is."""
    return builder.cttz(mask, ir.IntType(1)(0))


@operation(_VECTOR, _VECTOR)
def exp(builder: Any, x: Any) -> Any:
    """e ** x for x in [-87, 87], with a relative error under 1e-5."""
    # e ** x = 2 ** n * e ** r. Adding 1.5 * 2 ** 23 rounds n into the low bits of a float.
    rounder = _all(1.5 * 2**23)
    shifted = _fma(builder, x, _all(1 / math.log(2)), rounder)
    r = _fma(builder, builder.fsub(shifted, rounder), _all(-math.log(2)), x)
    series = _all(1 / math.factorial(6))
    for power in range(5, -1, -1):
        series = _fma(builder, series, r, _all(1 / math.factorial(power)))
    exponent = builder.shl(builder.bitcast(shifted, _INTS), ir.Constant(_INTS, [23] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(series, _INTS), exponent), _FLOATS)


@operation(_VECTOR, _VECTOR)
def log(builder: Any, x: Any) -> Any:
    """The natural logarithm of normal, positive numbers, with an error under 1e-5."""
    # x = 2 ** n * m with m in [1, 2), and log m = 2 atanh((m - 1) / (m + 1)).
    bits, shift = builder.bitcast(x, _INTS), ir.Constant(_INTS, [23] * LANES)
    n = builder.sub(builder.ashr(bits, shift), ir.Constant(_INTS, [127] * LANES))
    m = builder.bitcast(builder.sub(bits, builder.shl(n, shift)), _FLOATS)
    z = builder.fdiv(builder.fsub(m, _all(1.0)), builder.fadd(m, _all(1.0)))
    square, series = builder.fmul(z, z), _all(2 / 9)
    for power in 7, 5, 3, 1:
        series = _fma(builder, series, square, _all(2 / power))
    return _fma(builder, builder.sitofp(n, _FLOATS), _all(math.log(2)), builder.fmul(series, z))


@operation(types.int64, None, types.int64, types.int64)
def match_pairs(builder: Any, matrix: _Matrix, row: Any, key: Any) -> Any:
    """Of eight int64, a bit mask of the even ones that are `key` and odd ones that are 0."""
    kind = ir.VectorType(_I64, 8)
    pair = builder.insert_element(ir.Constant(kind, [0] * 8), key, _I32(0))
    wanted = builder.shuffle_vector(pair, pair, ir.Constant(ir.VectorType(_I32, 8), [0, 1] * 4))
    equal = builder.icmp_signed(
        "==", builder.load(matrix.vector(row, _I64(0), kind), align=8), wanted
    )
    return builder.zext(builder.bitcast(equal, ir.IntType(8)), _I64)


@operation(types.int64, None, types.int64, types.int64)
def digest(builder: Any, chars: _Matrix, start: Any, count: Any) -> Any:
    """A hash of chars[start : start + count], for 1 to LANES code points, with no branch.

    Bytes also do, if there are LANES of them to read: few CPUs can mask a load of bytes.
    """
    kind, lanes = ir.VectorType(_I64, LANES), ir.Constant(_INTS, list(range(LANES)))
    limit = builder.insert_element(lanes, builder.trunc(count, _I32), _I32(0))
    mask = builder.icmp_signed("<", lanes, _shuffle(builder, limit, [0] * LANES))
    zeros = ir.Constant(_INTS, [0] * LANES)
    if chars.dtype == types.uint8:
        pointer = chars.vector(_I64(0), start, ir.VectorType(ir.IntType(8), LANES))
        found = builder.select(mask, builder.zext(builder.load(pointer, align=1), _INTS), zeros)
    else:
        pointer = chars.vector(_I64(0), start, _INTS, count)
        found = call(builder, "llvm.masked.load.v16i32.p0", _INTS, pointer, _I32(4), mask, zeros)
    factors = [pow(0x9E3779B97F4A7C15, 3 + 2 * lane, 1 << 64) for lane in range(LANES)]
    products = builder.mul(builder.zext(found, kind), ir.Constant(kind, factors))
    return _reduce(builder, products, builder.add)


@operation(types.int64, None, types.int64)
def ascii_letters(builder: Any, chars: _Matrix, start: Any) -> Any:
    """How many of the LANES code points from `start` are a to z or A to Z, before one is not."""
    case, first, count = (ir.Constant(_INTS, [n] * LANES) for n in (32, ord("a"), 26))
    found = builder.load(chars.vector(_I64(0), start, _INTS), align=4)
    others = builder.icmp_unsigned(">=", builder.sub(builder.or_(found, case), first), count)
    return builder.zext(
        builder.cttz(builder.bitcast(others, ir.IntType(LANES)), ir.IntType(1)(0)), _I64
    )


@operation(types.int64, types.int64, types.int64)
def combine(builder: Any, key: Any, value: Any) -> Any:
    """Extend a hash by another hash. Cheaper than `mix`, for values that are already mixed."""
    return builder.add(builder.mul(key, _I64(0x5851F42D4C957F2B)), value)


@operation(types.int64, types.int64, types.int64)
def mix(builder: Any, state: Any, value: Any) -> Any:
    """Fold `value` into a 64-bit hash: the two halves of a 128-bit product, xored."""
    wide = ir.IntType(128)
    salted = builder.xor(builder.xor(state, value), _I64(0x2545F4914F6CDD1D))
    product = builder.mul(builder.zext(salted, wide), wide(0x9E3779B97F4A7C15))
    high = builder.trunc(builder.lshr(product, wide(64)), _I64)
    return builder.xor(high, builder.trunc(product, _I64))
