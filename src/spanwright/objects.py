"""Python's own lists, dicts, strings and numbers, read inside kernels.

An object is its address, which `id` gives. These are functions of CPython's stable ABI that
borrow references and run no Python code, so nothing that they read can change or go away while
a kernel `@holding_gil` runs. The caller checks each object's `type_of` first.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from spanwright.simd import call, operation

_I32, _I64, _POINTER = ir.IntType(32), ir.IntType(64), cgutils.voidptr_t
_INT = types.int64
_TYPE_OFFSET = object.__basicsize__ - 8  # The type is the last field that all objects have.


def _api(builder: Any, name: str, result: Any, address: Any, *rest: Any) -> Any:
    value = call(builder, name, result, builder.inttoptr(address, _POINTER), *rest)
    return builder.ptrtoint(value, _I64) if result is _POINTER else value


def _slot(builder: Any, kind: Any = _I64) -> Any:
    """Room for a result that the function writes."""
    return cgutils.alloca_once(builder, kind)


def _tuple(builder: Any, *values: Any) -> Any:
    return cgutils.pack_array(builder, values)


def _getter(name: str, result: Any, kind: Any) -> Callable[..., Any]:
    return operation(kind, _INT)(lambda builder, address: _api(builder, name, result, address))


list_size = _getter("PyList_Size", _I64, _INT)
bytes_size = _getter("PyBytes_Size", _I64, _INT)
bytes_address = _getter("PyBytes_AsString", _POINTER, _INT)
as_float = _getter("PyFloat_AsDouble", ir.DoubleType(), types.float64)  # -1 if it `failed`


@operation(_INT, _INT)
def type_of(builder: Any, address: Any) -> Any:
    field = builder.add(address, _I64(_TYPE_OFFSET))
    return builder.load(builder.inttoptr(field, _I64.as_pointer()))


@operation(_INT, _INT, _INT)
def list_item(builder: Any, address: Any, index: Any) -> Any:
    return _api(builder, "PyList_GetItem", _POINTER, address, index)


@operation(_INT, _INT, _INT)
def look_up(builder: Any, address: Any, key: Any) -> Any:
    """mapping[key], for a dict or defaultdict of integers and an exact str. -1 if it `failed`."""
    found = call(
        builder,
        "PyObject_GetItem",
        _POINTER,
        *(builder.inttoptr(x, _POINTER) for x in (address, key)),
    )
    number = cgutils.alloca_once_value(builder, _I64(-1))
    with builder.if_then(cgutils.is_not_null(builder, found)):
        builder.store(call(builder, "PyLong_AsSsize_t", _I64, found), number)
        call(builder, "Py_DecRef", ir.VoidType(), found)
    return builder.load(number)


@operation(types.UniTuple(_INT, 3), _INT, _INT)
def dict_next(builder: Any, address: Any, position: Any) -> Any:
    """The next position, key and value, starting from position 0. At the end the key is 0."""
    slots = [_slot(builder) for _ in range(3)]
    for slot, value in zip(slots, (position, _I64(0), _I64(0)), strict=True):
        builder.store(value, slot)
    _api(builder, "PyDict_Next", _I32, address, *slots)
    return _tuple(builder, *map(builder.load, slots))


@operation(types.UniTuple(_INT, 2), _INT)
def utf8(builder: Any, address: Any) -> Any:
    """The address and size of a string's bytes. The address is 0 if it `failed`."""
    size = _slot(builder)
    found = _api(builder, "PyUnicode_AsUTF8AndSize", _POINTER, address, size)
    return _tuple(builder, found, builder.load(size))


@operation(types.boolean, types.boolean)
def failed(builder: Any, suspected: Any) -> Any:
    """Whether a suspected failure did set an exception, which is then cleared."""
    answer = cgutils.alloca_once_value(builder, cgutils.false_bit)
    with builder.if_then(suspected, likely=False):
        error = call(builder, "PyErr_Occurred", _POINTER)
        builder.store(cgutils.is_not_null(builder, error), answer)
        call(builder, "PyErr_Clear", ir.VoidType())
    return builder.load(answer)


@operation(types.none, None, _INT, _INT, _INT)
def copy_bytes(builder: Any, data: Any, start: Any, address: Any, size: Any) -> None:
    """data[start : start + size] = the bytes at an address. One more byte must fit."""
    target = data.vector(_I64(0), start, ir.IntType(8), builder.add(size, _I64(1)))
    cgutils.raw_memcpy(builder, target, builder.inttoptr(address, _POINTER), size, 1)
