"""A float32 vector type for numba kernels, two machine registers wide.

numba's loop vectoriser cannot keep a tile of sums in registers, and finishes each row with a scalar loop.
With this type a kernel does the first and masks its way out of the second. LLVM lowers it for any processor.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config
from numba.extending import models, register_model

# numba supplies each intrinsic's first argument, which its type hints do not show.
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic

_TARGET = getattr(config, "CPU_FEATURES", None)
_FEATURES = codegen.get_host_cpu_features() if _TARGET is None else _TARGET
LANES = 32 if "+avx512f" in _FEATURES else 16

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)
_ZEROS = ir.Constant(_VECTOR, None)
_FLOAT_BYTES = _INT(4)

# What a numba intrinsic returns: its signature, and a function that emits its code.
Lowering = tuple[Any, Callable[..., Any]]


class Lanes(types.Type):
    """LANES float32 values."""


_lanes = Lanes("Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Lanes) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _call(builder: Any, name: str, returns: Any, *args: Any, fastmath: tuple[str, ...] = ()) -> Any:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, args, fastmath=fastmath)


def _repeat(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), None)
    first = ir.Constant(ir.VectorType(_INT, LANES), None)
    return builder.shuffle_vector(builder.insert_element(empty, scalar, _INT(0)), empty, first)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])


def _mask(builder: Any, count: Any) -> Any:
    positions = ir.Constant(ir.VectorType(_INT, LANES), list(range(LANES)))
    return builder.icmp_signed("<", positions, _repeat(builder, builder.trunc(count, _INT)))


@intrinsic
def splat(typing: Any, value: Any) -> Lowering:
    """`value` in every lane."""
    return _lanes(types.float32), lambda context, builder, signature, args: _repeat(builder, args[0])


@intrinsic
def peek(typing: Any, array: Any, at: Any) -> Lowering:
    """The value at flat position `at` of a contiguous array, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _repeat(builder, builder.load(_address(context, builder, signature, args)))

    return _lanes(array, types.int64), emit


@intrinsic
def load(typing: Any, array: Any, at: Any, count: Any) -> Lowering:
    """Up to `count` values from flat position `at` of a contiguous array; the other lanes are zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, mask = _address(context, builder, signature, args), _mask(builder, args[2])
        return _call(
            builder, f"llvm.masked.load.v{LANES}f32.p0", _VECTOR, address, _FLOAT_BYTES, mask, _ZEROS
        )

    return _lanes(array, types.int64, types.int64), emit


@intrinsic
def lane(typing: Any, array: Any, at: Any) -> Lowering:
    """One lane of a panel: every LANES-th value from flat position `at`, LANES of them."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, values = _address(context, builder, signature, args), _ZEROS
        for i in range(LANES):
            values = builder.insert_element(
                values, builder.load(builder.gep(address, [_INT(i * LANES)])), _INT(i)
            )
        return values

    return _lanes(array, types.int64), emit


@intrinsic
def store(typing: Any, array: Any, at: Any, count: Any, values: Any) -> Lowering:
    """Write up to `count` lanes at flat position `at` of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, mask = _address(context, builder, signature, args), _mask(builder, args[2])
        _call(
            builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), args[3], address, _FLOAT_BYTES, mask
        )

    return types.void(array, types.int64, types.int64, _lanes), emit


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Lowering:
    """Ask for the LANES values at flat position `at` to be cached. Harmless beyond the array's end."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        for line in range(0, LANES, 16):
            ahead = builder.gep(address, [_INT(line)])
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), ahead, _INT(0), _INT(3), _INT(1))

    return types.void(array, types.int64), emit


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Lowering:
    """a * b + c, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, *args)

    return _lanes(_lanes, _lanes, _lanes), emit


@intrinsic
def total(typing: Any, values: Any) -> Lowering:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        return _call(builder, name, _FLOAT, _FLOAT(-0.0), args[0], fastmath=("reassoc",))

    return types.float32(_lanes), emit
