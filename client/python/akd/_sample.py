"""Sampling tokens from logits."""

from typing import Any

import numpy as np

from akd import _core
from akd._arrays import as_convertible, as_operand, check_integers
from akd._dtypes import widen_bfloat16
from akd._errors import ArgumentError, DTypeError
from akd._gpu_arrays import GpuArray, general_path
from akd._inputs import describe, read, read_on_gpu
from akd._types import Input, NumPyArray, Output

_Rows = tuple[int, ...]


def _for_each_row(values: NumPyArray, name: str, rows: _Rows) -> NumPyArray:
    if values.size == 1 or values.shape == rows:
        return values
    try:
        return np.broadcast_to(values, rows)
    except ValueError:
        raise ArgumentError(
            f"{name} has the shape {values.shape}, but the rows have {rows}"
        ) from None


def _stays_an_array(values: NumPyArray | GpuArray) -> bool:
    """A single value on a GPU is read there, so that a graph can be replayed with a new one."""
    return values.ndim > 0 or isinstance(values, GpuArray)


def _as_floats(given: Any, name: str, rows: _Rows) -> Any:
    if given is None or type(given) is float:
        return given
    values = as_convertible(given, name, detach=True)
    if values.dtype.kind not in "iuf":
        raise DTypeError(f"{name} must be numbers, not {describe(given)}")
    floats = widen_bfloat16(values).astype(np.float32, copy=False)
    return _for_each_row(floats, name, rows) if _stays_an_array(floats) else float(floats)


def _as_integers(given: Any, name: str, rows: _Rows) -> Any:
    if type(given) is int and not -(2**63) <= given < (2**63 if name == "top_k" else 2**64):
        raise ArgumentError(f"{name} is {given}, which does not fit 64 bits")
    if given is None or type(given) is int:
        return given
    found: Any = read_on_gpu(given, name)
    found = read(given, name, any_dtype=True) if found is None else found
    values = check_integers(found, given, name).astype(np.int64, copy=False)
    return _for_each_row(values, name, rows) if _stays_an_array(values) else int(values)


@general_path
def sample(
    logits: Input,
    temperature: Input | float = 1.0,
    top_k: Input | int | None = None,
    top_p: Input | float | None = None,
    min_p: Input | float | None = None,
    seed: Input | int | None = None,
    step: Input | int = 0,
    *,
    device: str | None = None,
    out: Output | None = None,
    timeout: float | None = None,
) -> Any:
    """Draws an index from each row of the last axis, by the softmax of its logits.

    Each option is a number, or has one for each row. They apply in the order below, and ties go to
    the lowest index. NaN and -inf are never drawn, and a row of nothing else gives -1.

    Args:
        temperature: Divides the logits. 0 gives the best.
        top_k: Keeps so many of the best. 0 and -1 keep all.
        top_p: Of those, keeps the fewest of the best whose share reaches this.
        min_p: Of those, keeps the ones with at least this part of the best's probability.
        seed: With a seed for each row, a token depends on its row's logits and options alone, and
            not on the device or the batch. A single seed is mixed with each row's number. With
            none, each call draws afresh.
        step: Gives new draws from the same seeds. Raise it at each step of a decoding loop.
        device, out, timeout: As for `sort`.

    >>> sample([[0.0, 9.0, 1.0], [5.0, 0.0, 5.0]], top_k=1)
    array([1, 0])
    """
    x = as_operand(logits, "logits", detach=True)
    rows = x.shape[:-1]
    tokens = _core.sample(
        x, -1, None, device, timeout, out,
        _as_floats(temperature, "temperature", rows),
        _as_floats(top_p, "top_p", rows),
        _as_floats(min_p, "min_p", rows),
        _as_integers(top_k, "top_k", rows),
        _as_integers(seed, "seed", rows),
        _as_integers(step, "step", rows),
    )  # fmt: skip
    return tokens[()] if out is None and not rows else tokens
