"""Users' own code: kernels, and reductions, scans and sorts with the user's function."""

import os
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from akd import _core
from akd._arrays import as_array, as_operand, as_packed
from akd._errors import ArgumentError, DTypeError
from akd._options import as_dtype, as_flag, as_initial, as_integer
from akd._outputs import finish_out, open_out
from akd._resident import Array
from akd._tensors import untraced
from akd._types import Input, NumPyArray, Output


def _check_text(text: object, name: str) -> str:
    if not isinstance(text, str):
        raise DTypeError(f"{name} is a {type(text).__name__}, but must be a string")
    if "\0" in text:
        raise ArgumentError(f"{name} holds a NUL character")
    return text


def _check_plain(dtype: np.dtype[Any], name: str) -> None:
    if dtype.hasobject:
        raise DTypeError(f"{name} holds Python objects, or an integer of more than 64 bits")
    if not dtype.isnative:
        raise DTypeError(f"{name} has fields that are not in the machine's byte order")


def _as_axes(given: Any, name: str, bits: int) -> list[int]:
    try:
        sizes = [as_integer(size, name) for size in (given if np.ndim(given) else [given])]
    except (TypeError, ValueError) as error:
        raise DTypeError(f"{name} is {given!r}, but must be one to three integers") from error
    if not 1 <= len(sizes) <= 3 or not all(0 <= size < 2**bits for size in sizes):
        raise ArgumentError(f"{name} is {given!r}, but must be one to three sizes")
    return sizes


def _check_on_host(array: NumPyArray, name: str) -> NumPyArray:
    if not isinstance(array, np.ndarray):
        raise DTypeError(
            f"{name} is in a GPU's memory, but a user's code runs in a worker: copy it to the host"
        )
    return array


def _as_argument(given: Any, name: str) -> tuple[NumPyArray, bool]:
    """The array, and whether it is a value. A copy is read-only, since a write would be lost."""
    is_value = isinstance(given, int | float | complex | np.generic)
    if is_value:
        array = as_array(given, name, any_dtype=True)
    else:
        array = _check_on_host(as_operand(given, name, packed=True, any_dtype=True), name)
    _check_plain(array.dtype, name)
    packed = np.require(array, None, ["C", "A"])
    if isinstance(given, np.ndarray | Array):
        is_copy = packed is not array or not given.dtype.isnative
    else:
        is_copy = packed is not array or array.flags.owndata
    if is_copy:
        packed = packed.view()
        packed.flags.writeable = False
    return packed, is_value


def _as_elements(x: Input) -> NumPyArray:
    elements = _check_on_host(as_packed(x, "x", any_dtype=True), "x")
    _check_plain(elements.dtype, "x")
    return elements


def _open_output(out: Output | None, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NumPyArray:
    return np.empty(shape, dtype) if out is None else open_out(out, shape, dtype)


class Code:
    """Source in akd's kernel dialect, which runs on any device. docs/kernels.md describes it.

    It is compiled when it is first used. A mistake in it, or a crash, raises `KernelError`.

    Args:
        file: What the compiler's messages, and a debugger, call the source.

    >>> code = Code("EACH(square, OUTPUT(i64, out)) { out[index_x()] = index_x() * index_x(); }")
    >>> squares = np.empty(4, np.int64)
    >>> code.launch("square", 4, squares)
    >>> squares
    array([0, 1, 4, 9])
    """

    __module__ = "akd"

    def __init__(self, source: str, *, file: str | None = None) -> None:
        self.source = textwrap.dedent(_check_text(source, "source"))
        self.file = None if file is None else _check_text(file, "file")

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Code":
        """Returns the code in a file."""
        return cls(Path(path).read_text(encoding="utf-8"), file=str(Path(path).resolve()))

    def _named(self, name: str) -> tuple[str, str | None, str]:
        return self.source, self.file, _check_text(name, "name")

    @untraced
    def launch(
        self,
        name: str,
        size: int | Sequence[int],
        /,
        *arguments: Any,
        block: int | Sequence[int] | None = None,
        device: str | None = None,
        timeout: float | None = None,
    ) -> None:
        """Runs the EACH or KERNEL of that name, which writes to the arrays that it is given.

        Args:
            size: The range: x, (x, y) or (x, y, z). x is the fastest, like an array's last axis.
            arguments: An array for each BUFFER and OUTPUT, and for each VALUE a number, or one
                element of a structured array.
            block: A block's size along each axis. Its threads are a multiple of 64, up to 1024.
            device, timeout: As for `sort`.
        """
        sizes = _as_axes(size, "size", 63)
        threads = [] if block is None else _as_axes(block, "block", 31)
        if 0 in threads:
            raise ArgumentError(f"block is {block!r}, which has no threads")
        pairs = tuple(_as_argument(each, f"argument {at + 1}") for at, each in enumerate(arguments))
        grid = len(sizes), (*sizes, 1, 1)[:3], (*threads, 0, 0, 0)[:3]
        _core.launch(self._named(name), *grid, pairs, device, timeout)

    @untraced
    def _fold(
        self,
        name: str,
        x: Input,
        convert: str | None,
        dtype: DTypeLike | None,
        initial: Any,
        device: str | None,
        timeout: float | None,
        *,
        out: Output | None = None,
        scans: bool = False,
        exclusive: bool = False,
    ) -> Any:
        elements = _as_elements(x)
        dtype = elements.dtype if dtype is None else as_dtype(dtype, "dtype")
        _check_plain(dtype, "dtype")
        if dtype.shape:
            raise DTypeError(
                f"dtype is {dtype}, but an array must be a field of a structured dtype"
            )
        output = _open_output(out, elements.shape if scans else (), dtype)
        _core.fold_with(
            self._named(name),
            None if convert is None else _check_text(convert, "convert"),
            (elements, False),
            (output, False),
            None if initial is None else as_initial(initial, dtype),
            scans,
            as_flag(exclusive, "exclusive"),
            device,
            timeout,
        )
        return finish_out(out, output)

    def reduce(
        self,
        name: str,
        x: Input,
        *,
        convert: str | None = None,
        dtype: DTypeLike | None = None,
        initial: Any = None,
        device: str | None = None,
        timeout: float | None = None,
    ) -> Any:
        """Returns all of `x`, in C order, folded by the OPERATOR of that name.

        Args:
            convert: A CONVERSION that each element goes through first.
            dtype: The operator's type, if that is not the elements'.
            initial: Goes before the first element. An empty `x` needs it.
            device, timeout: As for `sort`.
        """
        return self._fold(name, x, convert, dtype, initial, device, timeout)[()]

    def scan(
        self,
        name: str,
        x: Input,
        *,
        exclusive: bool = False,
        convert: str | None = None,
        dtype: DTypeLike | None = None,
        initial: Any = None,
        device: str | None = None,
        out: Output | None = None,
        timeout: float | None = None,
    ) -> Any:
        """Returns, for each element, what `reduce` gives for those up to it.

        Args:
            exclusive: Leave the element itself out. This needs `initial`.
            convert, dtype, initial: As for `reduce`.
            device, out, timeout: As for `sort`.
        """
        return self._fold(
            name,
            x,
            convert,
            dtype,
            initial,
            device,
            timeout,
            out=out,
            scans=True,
            exclusive=exclusive,
        )

    @untraced
    def sort(
        self,
        name: str,
        x: Input,
        *,
        device: str | None = None,
        out: Output | None = None,
        timeout: float | None = None,
    ) -> Any:
        """Returns the 1-D array `x`, in the stable order of the COMPARISON of that name.

        Args:
            device, out, timeout: As for `akd.sort`.
        """
        elements = _as_elements(x)
        if elements.ndim != 1:
            raise ArgumentError(f"x has the shape {elements.shape}, but must have one dimension")
        output = _open_output(out, elements.shape, elements.dtype)
        _core.sort_with(self._named(name), (elements, False), (output, False), device, timeout)
        return finish_out(out, output)
