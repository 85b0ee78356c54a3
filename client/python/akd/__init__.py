"""Sort, top-k and reduce on this machine's GPUs and CPU threads.

NumPy arrays go in and come out, with the same bits on every device:

>>> import akd
>>> akd.topk([0.5, 2.0, 1.0], 2)
(array([2., 1.]), array([1, 2]))

Jobs run in this process, on the cores that are free. The first that needs the daemon starts one.
"""

import importlib as _importlib
import typing as _typing

from akd import _core
from akd._code import Code
from akd._distinct import isin, unique
from akd._errors import (
    ArgumentError,
    AxisError,
    DaemonError,
    DeviceError,
    DTypeError,
    Error,
    KernelError,
    MemoryError,
    NotFoundError,
    OverflowError,
    TimeoutError,
)
from akd._expressions import map, mapreduce
from akd._gpu_calls import synchronize
from akd._groups import Groups, group_by
from akd._histogram import histogram
from akd._lexsort import lexsort
from akd._matmul import matmul
from akd._named import NamedArray, arrays, drop, get, put
from akd._nearest import nearest
from akd._ordering import argsort, sort, sort_by_key, topk
from akd._profiles import Profile, profile
from akd._quantile import median, quantile
from akd._rank import rank
from akd._reductions import all, any, argmax, argmin, count_nonzero, max, mean, min, prod, sum
from akd._resident import Array
from akd._sample import sample
from akd._scans import cumulative_prod, cumulative_sum, scan
from akd._search import runs, searchsorted, take
from akd._sharing import Device, devices, empty, share
from akd._take_along import take_along_axis
from akd._threads import set_threads, threads
from akd._variance import std, var

if _typing.TYPE_CHECKING:
    from akd import torch as torch
else:

    def __getattr__(name: str) -> object:
        """`akd.torch` is imported on its first use, since it imports PyTorch."""
        if name == "torch":
            return _importlib.import_module("akd.torch")
        raise AttributeError(f"module 'akd' has no attribute {name!r}")


__version__: str = _core.VERSION

__all__ = [
    "ArgumentError",
    "Array",
    "AxisError",
    "Code",
    "DTypeError",
    "DaemonError",
    "Device",
    "DeviceError",
    "Error",
    "Groups",
    "KernelError",
    "MemoryError",
    "NamedArray",
    "NotFoundError",
    "OverflowError",
    "Profile",
    "TimeoutError",
    "all",
    "any",
    "argmax",
    "argmin",
    "argsort",
    "arrays",
    "count_nonzero",
    "cumulative_prod",
    "cumulative_sum",
    "devices",
    "drop",
    "empty",
    "get",
    "group_by",
    "histogram",
    "isin",
    "lexsort",
    "map",
    "mapreduce",
    "matmul",
    "max",
    "mean",
    "median",
    "min",
    "nearest",
    "prod",
    "profile",
    "put",
    "quantile",
    "rank",
    "runs",
    "sample",
    "scan",
    "searchsorted",
    "set_threads",
    "share",
    "sort",
    "sort_by_key",
    "std",
    "sum",
    "synchronize",
    "take",
    "take_along_axis",
    "threads",
    "topk",
    "unique",
    "var",
]
