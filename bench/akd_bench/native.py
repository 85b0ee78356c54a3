"""The libraries of bench/native, and libakd through them. bench.h describes the functions."""

import ctypes
import functools
import os
from ctypes import POINTER, c_bool, c_char, c_char_p, c_double, c_int, c_size_t, c_void_p
from ctypes import c_int64 as i64
from ctypes import c_uint64 as u64
from pathlib import Path
from typing import Any

BUILD_VARIABLE = "AKD_BUILD_DIR"
"""Names the folder that holds bin/ and lib/, for this process and those that it starts."""


class Job(ctypes.Structure):
    _fields_ = (
        *((name, c_int) for name in ("operation", "layout", "type", "reduction")),
        ("skip_nan", c_bool),
        *((name, i64) for name in ("k", "rows", "length")),
        *((name, c_void_p) for name in ("offsets", "input", "positions", "values", "indices")),
        ("index_size", i64),
    )


class KernelTime(ctypes.Structure):
    _fields_ = (("name", c_char * 32), ("launches", u64), ("us", c_double))


class Cost(ctypes.Structure):
    _fields_ = (
        ("run_us", c_double),
        ("workspace_bytes", u64),
        ("kernel_count", c_int),
        ("kernels", KernelTime * 16),
    )


class Pace(ctypes.Structure):
    _fields_ = (
        ("seconds", c_double),
        ("gap_seconds", c_double),
        ("latencies", c_void_p),
        ("capacity", i64),
    )


class Bystander(ctypes.Structure):
    _fields_ = (("stop", c_void_p), ("starts", c_void_p), ("queued", c_void_p))


# Each function's result, then its arguments.
Signatures = dict[str, tuple[Any, ...]]

AKD: Signatures = {
    "akd_alloc": (c_int, c_void_p, c_size_t, POINTER(c_void_p)),
    "akd_close": (None, c_void_p),
    "akd_fetch": (c_int, c_void_p, c_void_p),
    "akd_free": (None, c_void_p, c_void_p),
    "akd_last_error": (c_char_p,),
    "akd_result_type": (c_int, c_int, c_int),
    "akd_set_threads": (c_int, c_void_p, c_int),
    "akd_share": (c_int, c_void_p, c_char_p, c_void_p, c_size_t, POINTER(c_void_p)),
    "akd_type_name": (c_char_p, c_int),
    "bench_bystander_trips": (i64, c_void_p, i64, POINTER(Pace), POINTER(Bystander)),
    "bench_connect": (c_void_p, c_char_p, POINTER(i64)),
    "bench_echo_serve": (None, POINTER(c_int), c_int),
    "bench_echo_trips": (i64, c_int, POINTER(Pace)),
    "bench_fill": (c_bool, c_char_p, c_int, c_void_p, i64, i64, u64),
    "bench_first_wrong_row": (i64, POINTER(Job), c_bool),
    "bench_operation_names": (c_char_p,),
    "bench_pack": (None, POINTER(Job), c_void_p),
    "bench_read": (c_double, c_void_p, c_size_t, c_int),
    "bench_resident_trips": (i64, c_void_p, c_char_p, i64, POINTER(Pace)),
    "bench_run": (c_int, c_void_p, c_char_p, POINTER(Job), POINTER(Cost)),
    "bench_sum_trips": (i64, c_void_p, i64, c_int, POINTER(Pace)),
}
VQSORT: Signatures = {
    "bench_vqsort": (c_bool, POINTER(Job), c_void_p, c_char, i64),
    "bench_vqsort_limit_to_avx2": (None,),
    "bench_vqsort_version": (c_int,),
}
CUB: Signatures = {
    "bench_cub_copy": (c_double, c_int, c_size_t, c_int),
    "bench_cub_fetch": (c_char_p, POINTER(Job)),
    "bench_cub_load": (c_bool, c_int, POINTER(Job)),
    "bench_cub_run": (c_char_p,),
    "bench_cub_unload": (None,),
    "bench_cub_version": (c_int,),
}


def path_of(name: str) -> Path:
    return Path(os.environ[BUILD_VARIABLE], "lib", f"lib{name}.so")


def program(name: str) -> str:
    return str(Path(os.environ[BUILD_VARIABLE], "bin", name))


def load(name: str, signatures: Signatures) -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(path_of(name)))
    for function, (result, *arguments) in signatures.items():
        getattr(loaded, function).restype = result
        getattr(loaded, function).argtypes = arguments
    return loaded


@functools.cache
def library() -> ctypes.CDLL:
    return load("akd-bench", AKD)


@functools.cache
def vqsort() -> ctypes.CDLL | None:
    if not path_of("akd-bench-vqsort").exists():
        return None
    loaded = load("akd-bench-vqsort", VQSORT)
    if os.environ.get("AKD_ISA") == "avx2":
        loaded.bench_vqsort_limit_to_avx2()
    return loaded


@functools.cache
def cub() -> ctypes.CDLL | None:
    return load("akd-bench-cub", CUB) if path_of("akd-bench-cub").exists() else None


def show_version(number: int) -> str:
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}"


def operation_names() -> list[str]:
    return str(library().bench_operation_names().decode()).split()


def type_name(code: int) -> str:
    return (library().akd_type_name(code) or b"").decode()


@functools.cache
def type_code(name: str) -> int:
    return next(code for code in range(64) if type_name(code) == name)


def last_error() -> str:
    return str(library().akd_last_error().decode(errors="replace"))
