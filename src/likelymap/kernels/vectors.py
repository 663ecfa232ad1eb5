"""Vectors for Numba: a fixed number of lanes that one operation handles at once.

Each primitive emits a generic LLVM vector instruction, which LLVM lowers for whatever CPU is
there. They work only inside kernels. ``load``, ``element`` and ``store`` take a C-contiguous array
and an offset into its flat memory, and check no bounds.

Numba's disk cache does not notice edits to this file: delete ``__pycache__`` after making one.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

# Numba's type hints expect callers to pass the typing context, which only Numba itself does.
intrinsic: Any = extending.intrinsic

CACHE_LINE = 64


def aligned_zeros(size: int, dtype: type) -> np.ndarray:
    """A flat array that starts on a cache line, so that no vector straddles two."""
    length = size * np.dtype(dtype).itemsize
    memory = np.zeros(length + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + length].view(dtype)


def aligned_copy(array: np.ndarray) -> np.ndarray:
    copy = aligned_zeros(array.size, array.dtype.type).reshape(array.shape)
    copy[...] = array
    return copy


class Vector(types.Type):
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"Vector({element} x {lanes})")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _address(context: Any, builder: Any, signature: Any, values: Any, target: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    pointer = context.get_value_type(target).as_pointer()
    return builder.bitcast(builder.gep(array.data, [offset]), pointer)


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    """Call the LLVM intrinsic that takes and returns vectors of floats."""
    vector = arguments[0].type
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(vector, [vector] * len(arguments)),
        f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}",
    )
    return builder.call(function, arguments)


def _compare(builder: Any, vector: Vector, relation: str, first: Any, second: Any) -> Any:
    if isinstance(vector.element, types.Float):
        return builder.fcmp_ordered(relation, first, second)
    return builder.icmp_signed(relation, first, second)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, vector), align=1)

    return vector(array, offset, lanes), emit


@intrinsic
def element(_: Any, array: Any, offset: Any) -> Any:
    """One value, by its offset into the array's flat memory."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, array.dtype))

    return array.dtype(array, offset), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector), align=1)

    return (types.void(array, offset, vector), emit) if array.dtype == vector.element else None


@intrinsic(prefer_literal=True)
def broadcast(_: Any, value: Any, lanes: Any) -> Any:
    """The same value in every lane."""
    vector = Vector(types.unliteral(value), lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        blank = ir.Constant(context.get_value_type(vector), None)
        first = builder.insert_element(blank, values[0], ir.IntType(32)(0))
        lane_zero = ir.Constant(ir.VectorType(ir.IntType(32), vector.lanes), None)
        return builder.shuffle_vector(first, blank, lane_zero)

    return vector(vector.element, lanes), emit


@intrinsic
def multiply_add(_: Any, first: Any, second: Any, addend: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "fmuladd", *values)

    return first(first, second, addend), emit


@intrinsic
def square_root(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "sqrt", *values)

    return vector(vector), emit


@intrinsic
def select(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Lane i of ``chosen`` where bit i of ``mask`` is set, else of ``otherwise``."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.trunc(values[0], ir.IntType(chosen.lanes))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), chosen.lanes))
        return builder.select(flags, values[1], values[2])

    return chosen(types.uint64, chosen, otherwise), emit


@intrinsic
def count_bits(_: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.uint64), emit


@intrinsic
def any_bit(_: Any, vector: Any) -> Any:
    """Whether a vector of integers has any bit set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(values[0].type.element, [values[0].type]),
            f"llvm.vector.reduce.or.v{vector.lanes}i{vector.element.bitwidth}",
        )
        return cgutils.is_not_null(builder, builder.call(function, values))

    return types.boolean(vector), emit


def _comparison(relation: str) -> Any:
    """Compare two vectors; bit i of the result answers for lane i. NaN fails every test."""

    @intrinsic
    def compare(_: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            flags = _compare(builder, first, relation, *values)
            return builder.zext(builder.bitcast(flags, ir.IntType(first.lanes)), ir.IntType(64))

        return types.uint64(first, second), emit

    return compare


def _extreme(relation: str) -> Any:
    @intrinsic
    def extreme(_: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.select(_compare(builder, first, relation, *values), *values)

        return first(first, second), emit

    return extreme


less, equal = _comparison("<"), _comparison("==")
minimum, maximum = _extreme("<"), _extreme(">")


def _define_operator(instruction: str, *symbols: Callable[..., Any]) -> None:
    @intrinsic
    def apply(_: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values)

        return first(first, second), emit

    def implement(first: Any, second: Any) -> Any:
        def operate(first: Any, second: Any) -> Any:
            return apply(first, second)

        return operate if isinstance(first, Vector) and first == second else None

    for symbol in symbols:
        overload(symbol)(implement)


# Arithmetic is for vectors of floats, logic for vectors of integers.
_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub)
_define_operator("fmul", operator.mul)
_define_operator("and_", operator.and_, operator.iand)
_define_operator("or_", operator.or_, operator.ior)
_define_operator("xor", operator.xor)


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.uint64), emit


@intrinsic
def smallest(_: Any, vector: Any) -> Any:
    """The least lane of a vector of floats without NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(values[0].type.element, [values[0].type]),
            f"llvm.vector.reduce.fmin.v{vector.lanes}f{vector.element.bitwidth}",
        )
        return builder.call(function, values, fastmath=("nnan", "nsz"))

    return vector.element(vector), emit
