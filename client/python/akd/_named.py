"""Arrays that the daemon keeps under a name, for all of a user's processes."""

import re
from typing import Any, NamedTuple

import numpy as np

from akd import _core
from akd._arrays import MAX_RANK, as_array
from akd._dtypes import BFLOAT16_BITS
from akd._errors import ArgumentError, DTypeError
from akd._options import as_flag, check_device
from akd._resident import Array
from akd._tensors import untraced
from akd._types import Input, NumPyArray


class NamedArray(NamedTuple):
    """What `arrays` tells of one."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    device: str | None


def _encode(name: str) -> bytes:
    if not isinstance(name, str):
        raise DTypeError(f"an array's name must be a str, not {name!r}")
    if "\0" in name:
        raise ArgumentError(f"an array's name may not hold a NUL, as {name!r} does")
    return name.encode(errors="surrogateescape")


def _dtype(type_name: str, label: str) -> np.dtype[Any]:
    if type_name == "bf16":
        # The ml_dtypes package teaches NumPy this name.
        return np.dtype("bfloat16") if "bfloat16" in np.sctypeDict else BFLOAT16_BITS
    if type_name == "time":
        return np.dtype(label if re.fullmatch(r"<[Mm]8(\[\w+\])?", label) else "<M8[ns]")
    return np.dtype(bool if type_name == "bool" else f"{type_name[0]}{int(type_name[1:]) // 8}")


@untraced
def put(name: str, x: Input, device: str | None = None, if_absent: bool = False) -> bool:
    """Stores a read-only copy of `x` in the daemon, for this user's processes to `get`.

    It lasts until it is dropped or replaced, or the daemon ends. Under systemd it survives a
    restart too. Those who hold the array that it replaces keep that.

    Args:
        device: A GPU that keeps one copy for all who use the array.
        if_absent: Leaves an array that already has the name, and copies nothing.

    Returns:
        Whether it stored `x`. Of processes that race with `if_absent`, one gets True.

    >>> put("primes", [2, 3, 5])
    True
    >>> put("primes", [7], if_absent=True)
    False
    >>> get("primes")
    array([2, 3, 5])
    >>> drop("primes")
    """
    array = as_array(x, detach=True)
    if array.ndim > MAX_RANK:
        raise ArgumentError(f"a named array has at most {MAX_RANK} dimensions, not {array.ndim}")
    label = array.dtype.str if array.dtype.kind in "Mm" else ""
    if_absent = as_flag(if_absent, "if_absent")
    return _core.put(_encode(name), array, check_device(device), label, if_absent)


@untraced
def get(name: str) -> NumPyArray | Array:
    """Returns a named array, read-only and with no copy: an `Array` if it was put on a GPU.

    Raises `NotFoundError`, which is a `KeyError`, if there is none.
    """
    _, type_name, shape, label, device, data = _core.get(_encode(name))
    dtype = _dtype(type_name, label)
    array: NumPyArray = np.ndarray(shape, dtype, data)
    return Array(array, device or "cpu") if device or dtype is BFLOAT16_BITS else array


def drop(name: str) -> None:
    """Forgets a named array. Its memory is freed once nobody holds it."""
    _core.drop(_encode(name))


def arrays() -> list[NamedArray]:
    """Lists this user's named arrays."""
    return [
        NamedArray(
            name.decode(errors="surrogateescape"), _dtype(kind, label), shape, device or None
        )
        for name, kind, shape, label, device, _ in _core.arrays()
    ]
