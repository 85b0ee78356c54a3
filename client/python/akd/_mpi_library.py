"""libakd_mpi and its argument structs, through ctypes.

It must be built against the machine's own MPI, so the package cannot hold it.
"""

import ctypes
import functools
import os
from ctypes import c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from typing import Any, ClassVar

import numpy as np
from mpi4py import MPI

from akd._arrays import MAX_RANK
from akd._dtypes import is_bfloat16
from akd._errors import DTypeError, Error, raise_error
from akd._types import NumPyArray

_NAME = "libakd_mpi.so.0"


class _Array(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("type", c_int),
        ("rank", c_int),
        ("shape", c_int64 * MAX_RANK),
        ("strided", c_bool),
        ("strides", c_int64 * MAX_RANK),
    )


class _Rows(ctypes.Structure):
    _fields_ = (("along_axis", c_bool), ("axis", c_int), ("offsets", c_void_p), ("count", c_int64))


class _Job(ctypes.Structure):
    _fields_: ClassVar[Any] = (
        ("size", c_size_t),
        ("device", c_char_p),
        ("timeout", c_double),
        ("profile", c_void_p),
        ("interrupt", c_void_p),
        ("interrupt_context", c_void_p),
        ("input", _Array),
        ("rows", _Rows),
    )


class SortArgs(_Job):
    _fields_ = (
        ("descending", c_bool),
        ("nan_first", c_bool),
        ("values", c_void_p),
        ("value_size", c_size_t),
        ("weight", c_double),
        ("sorted_keys", c_void_p),
        ("sorted_values", c_void_p),
        ("capacity", c_int64),
        ("range", c_void_p),
    )


class TopkArgs(_Job):
    _fields_ = (
        ("k", c_int64),
        ("smallest", c_bool),
        ("nan_first", c_bool),
        ("reverse", c_bool),
        ("unsorted", c_bool),
        ("index_type", c_int),
        ("ids", c_void_p),
        ("values", c_void_p),
        ("indices", c_void_p),
    )


class ReduceArgs(_Job):
    _fields_ = (
        ("reduction", c_int),
        ("skip_nan", c_bool),
        ("wrap", c_bool),
        ("result_type", c_int),
        ("initial", c_void_p),
        ("output", c_void_p),
    )


def _address_of_mpi(library: ctypes.CDLL) -> int | None:
    return ctypes.cast(library.PMPI_Comm_size, c_void_p).value


def _load() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(os.environ.get("AKD_MPI_LIBRARY") or _NAME)
    except OSError as error:
        raise Error(
            f"akd.mpi needs libakd_mpi ({error}): install MPI (on Debian, libopenmpi-dev), build "
            f"akd from source, and set AKD_MPI_LIBRARY to the path of its {_NAME}"
        ) from error
    if _address_of_mpi(library) != _address_of_mpi(ctypes.CDLL(MPI.__file__)):
        raise Error("libakd_mpi and mpi4py use different MPI libraries: build both against one")
    for name in ("akd_mpi_last_error", "akd_last_error", "akd_status_name", "akd_type_name"):
        getattr(library, name).restype = c_char_p
    return library


class Library:
    """The library, and this process's client of it."""

    def __init__(self) -> None:
        self._calls = _load()
        self._client = c_void_p()
        status = self._calls.akd_connect(None, ctypes.byref(self._client))
        self._check(status, self._calls.akd_last_error)
        self._types: dict[str, int] = {}
        while name := self._calls.akd_type_name(len(self._types) + 1):
            self._types[name.decode()] = len(self._types) + 1

    def _check(self, status: int, last_error: Any) -> None:
        if status:
            message = last_error().decode(errors="replace")
            raise_error(self._calls.akd_status_name(status).decode(), message)

    def type_of(self, dtype: np.dtype[Any]) -> int:
        names = {"b": "bool", "m": "time", "M": "time"}
        name = names.get(dtype.kind, f"{dtype.kind}{8 * dtype.itemsize}")
        if is_bfloat16(dtype):
            name = "bf16"
        if name not in self._types:
            raise DTypeError(
                f"the dtype is {dtype}, but akd takes booleans, integers, floats of up to 64 bits, "
                "dates and durations"
            )
        return self._types[name]

    def result_dtype(self, reduction: int, dtype: np.dtype[Any]) -> np.dtype[Any]:
        """The input's own where the reduction takes no such input, which the call will say."""
        result = self._calls.akd_result_type(reduction, self.type_of(dtype))
        others = [np.dtype(name) for name in ("bool", "int64", "uint64", "float64")]
        return next((each for each in [dtype, *others] if self.type_of(each) == result), dtype)

    def vector(self, array: NumPyArray) -> _Array:
        return _Array(array.ctypes.data, self.type_of(array.dtype), 1, (array.size,))

    def share(self, comm: MPI.Intracomm, count: int, weight: float) -> int:
        bounds = (c_int64 * 2)()
        status = self._calls.akd_mpi_share(_handle(comm), c_int64(count), c_double(weight), bounds)
        self._check(status, self._calls.akd_mpi_last_error)
        return int(bounds[1])

    def run(self, operation: str, comm: MPI.Intracomm, args: _Job) -> None:
        args.size = ctypes.sizeof(args)
        call = getattr(self._calls, f"akd_mpi_{operation}")
        status = call(self._client, _handle(comm), ctypes.byref(args))
        self._check(status, self._calls.akd_mpi_last_error)


def _handle(comm: MPI.Intracomm) -> c_int | c_void_p:
    """An MPI_Comm is a pointer in Open MPI, and an int in MPICH."""
    kind = c_int if MPI._sizeof(comm) == ctypes.sizeof(c_int) else c_void_p
    return kind.from_address(MPI._addressof(comm))


library = functools.cache(Library)
