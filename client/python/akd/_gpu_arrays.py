"""Arrays that are in a GPU's memory already, as the rest of the package sees them.

`as_operand` gives a `GpuArray` for such an input. It has the part of a NumPy array's interface that
needs no element, so each function's own code serves it too, and it refuses all the rest.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, ParamSpec, Protocol, TypeVar

import numpy as np

import akd
from akd._dtypes import is_same_dtype
from akd._errors import DTypeError
from akd._tensors import untraced
from akd._types import NumPyArray

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

Shape = tuple[int, ...]


class Library(Protocol):
    """One whose arrays akd can make. Each method works on the library's current stream."""

    def empty(self, shape: Shape, dtype: np.dtype[Any], like: "Source") -> "GpuArray": ...

    def view(self, source: "Source", offset: int, shape: Shape, strides: Shape) -> Any:
        """One of its own arrays, on the source's memory. The offset and strides are in bytes."""

    def assign(self, array: Any, values: Any) -> None:
        """Writes a number, or another of its own arrays, to one of its own arrays."""


@dataclass(slots=True)
class Source:
    """An array of the caller's, or one that akd has made in the caller's library."""

    array: Any
    library: Library | None
    driver: str
    card: int
    """-1 for managed memory that names none."""
    stream: int | None
    """On which its library is working; None if any will do."""
    address: int
    layout: tuple[Shape, Shape] | None = None
    """Its shape and strides."""
    capsule: object = None
    """Keeps the memory alive, if `array` alone does not."""


class Header(np.ndarray[Any, Any]):
    """A NumPy array whose address is a GPU's, for the extension. Reading it would crash."""

    source: Source

    def __array_finalize__(self, parent: Any) -> None:
        if isinstance(parent, Header):
            self.source = parent.source

    def __repr__(self) -> str:
        return f"<{self.shape} of {self.dtype} on a GPU>"

    __str__ = __repr__

    def packed(self) -> "Header":
        return GpuArray(self).copy().header


def _without_ones(shape: Shape) -> list[int]:
    return [size for size in shape if size != 1]


def _refuse(action: str) -> NoReturn:
    raise DTypeError(f"this call needs {action} on the host, but an array is in a GPU's memory")


class GpuArray:
    def __init__(self, header: Header) -> None:
        self.header = header
        self.shape, self.strides, self.ndim = header.shape, header.strides, header.ndim
        self.dtype, self.itemsize, self.flags = header.dtype, header.itemsize, header.flags
        self.size, self.nbytes = header.size, header.nbytes

    @classmethod
    def of(
        cls,
        source: Source,
        dtype: np.dtype[Any],
        shape: Shape,
        strides: Shape | None,
        is_writeable: bool = True,
    ) -> "GpuArray":
        """The strides are in bytes, or None for C order."""
        header = akd._core.gpu_header(source.address, dtype, shape, strides, is_writeable)
        header.source, source.layout = source, (header.shape, header.strides)
        return cls(header)

    def __repr__(self) -> str:
        return repr(self.header)

    def __len__(self) -> int:
        return len(self.header)

    def __getitem__(self, key: Any) -> "GpuArray":
        parts = key if isinstance(key, tuple) else (key,)
        if not all(part is None or type(part) in (int, slice) for part in parts):
            _refuse("to index by an array")
        # With an ellipsis, even a single element is a view.
        view: Any = self.header[(*parts, ...)]
        return GpuArray(view)

    def __array__(self, *arguments: Any, **options: Any) -> NumPyArray:
        _refuse("its elements")

    def __array_ufunc__(self, function: Any, *arguments: Any, **options: Any) -> Any:
        _refuse(f"numpy.{function.__name__}")

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.reshape:
            return self.reshape(*arguments[1:])
        if function is np.moveaxis:
            return GpuArray(function(self.header, *arguments[1:]))
        if function is np.broadcast_to:
            view: Any = np.broadcast_to(self.header, arguments[1], subok=True)
            return GpuArray(view)
        _refuse(f"numpy.{function.__name__}")

    def reshape(self, *shape: Any) -> "GpuArray":
        """NumPy would copy on the host, so it gets only what needs no copy."""
        wanted = (
            tuple(shape[0]) if len(shape) == 1 and isinstance(shape[0], tuple | list) else shape
        )
        is_view = self.flags.c_contiguous or _without_ones(wanted) == _without_ones(self.shape)
        view: Any = (self if is_view else self.copy()).header.reshape(wanted)
        return GpuArray(view)

    def astype(self, dtype: Any, copy: bool = True) -> "GpuArray":
        if not copy and is_same_dtype(self.dtype, np.dtype(dtype)):
            return self
        converted = self.new(self.shape, np.dtype(dtype))
        converted.assign(self)
        return converted

    def copy(self) -> "GpuArray":
        return self.astype(self.dtype)

    def _library(self) -> Library:
        source = self.header.source
        if source.library is None:
            raise DTypeError(
                f"a {type(source.array).__name__} is in a GPU's memory, where akd makes arrays for "
                "PyTorch and CuPy alone: give `out`, and contiguous arrays that need no conversion"
            )
        return source.library

    def new(self, shape: Shape, dtype: np.dtype[Any]) -> "GpuArray":
        """A contiguous array of the same library, on the same card."""
        return self._library().empty(shape, dtype, self.header.source)

    def assign(self, values: "GpuArray | int") -> None:
        library = self._library()
        library.assign(self.native(), values.native() if isinstance(values, GpuArray) else values)

    def native(self) -> Any:
        """As an array of its own library: the source itself, if it is all of that."""
        source = self.header.source
        offset = self.header.__array_interface__["data"][0] - source.address if self.size else 0
        if offset == 0 and (self.shape, self.strides) == source.layout:
            return source.array
        return self._library().view(source, offset, self.shape, self.strides)


def _to_native(result: Any) -> Any:
    return result.native() if type(result) is GpuArray else result


def general_path(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """For an operation's code that takes any input. It is `untraced`, and a result on a GPU goes
    back as an array of the caller's library."""

    @functools.wraps(function)
    def call(*arguments: _Parameters.args, **options: _Parameters.kwargs) -> Any:
        result: Any = function(*arguments, **options)
        return tuple(map(_to_native, result)) if type(result) is tuple else _to_native(result)

    return untraced(call)
