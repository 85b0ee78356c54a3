"""Arrays in memory that the daemon can map, and the devices that it offers."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import DTypeLike

from akd import _core
from akd._arrays import as_array
from akd._dtypes import widen_bfloat16
from akd._errors import DTypeError
from akd._inputs import describe
from akd._options import as_dtype, as_shape, check_device
from akd._resident import Array
from akd._tensors import untraced
from akd._types import Input, NumPyArray

Shape = int | Sequence[int]


@overload
def empty(shape: Shape, dtype: DTypeLike = float, *, device: None = None) -> NumPyArray: ...
@overload
def empty(shape: Shape, dtype: DTypeLike = float, *, device: str) -> Array: ...
@untraced
def empty(shape: Shape, dtype: DTypeLike = float, *, device: str | None = None) -> Any:
    """Returns an uninitialised NumPy array in shared memory.

    Jobs use it, and any slice of it, with no copy, as an input or as `out`. After `os.fork`,
    parent and child see each other's writes to it.

    With a `device`, it is an `Array` that is resident there.

    >>> x = empty(3, "int32")
    >>> x[:] = [3, 1, 2]
    >>> sort(x, out=x)
    array([1, 2, 3], dtype=int32)
    """
    dtype = as_dtype(dtype, "dtype")
    if dtype.hasobject:
        raise DTypeError(f"dtype is {dtype}, but Python's objects cannot be shared")
    extents = as_shape(shape)
    memory = _core.allocate(math.prod(extents) * dtype.itemsize, check_device(device))
    array: NumPyArray = np.ndarray(extents, dtype, memory)
    return array if device is None else Array(array, device)


@overload
def share(x: Input, *, device: None = None) -> NumPyArray: ...
@overload
def share(x: Input, *, device: str) -> Array: ...
@untraced
def share(x: Input, *, device: str | None = None) -> Any:
    """Returns a copy of `x` in shared memory, or with a `device`, resident there. See `empty`."""
    array = widen_bfloat16(as_array(x, any_dtype=True, detach=True))
    if array.dtype.hasobject:
        raise DTypeError(f"the input ({describe(x)}) is Python's objects, which cannot be shared")
    copy = empty(array.shape, array.dtype, device=device)
    # The device loads its copy when a job first uses it.
    (copy._host if isinstance(copy, Array) else copy)[...] = array
    return copy


class Device(NamedTuple):
    """A device that jobs can name, or a driver that offers none."""

    id: str
    """What `device=` takes, such as "cuda:0"."""
    name: str
    problem: str | None
    """Why it is unusable and what to install, or None."""
    emulated: bool
    """Whether it is GPU code on a CPU, which "auto" never picks."""
    memory_bytes: int


def devices() -> list[Device]:
    """Lists the devices, starting a daemon if there is none."""
    return [Device(*row) for row in _core.devices()]
