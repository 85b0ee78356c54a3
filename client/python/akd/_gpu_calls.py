"""Runs any of the extension's operations on arrays that are in a GPU's memory.

The extension hands over each call that has a `GpuArray` among its arguments. It is made again with
their headers, and with a `GpuCall` as its device, which gives the outputs, scratch and stream.
"""

import threading
from typing import Any

import numpy as np

import akd
from akd._arrays import MAX_RANK, LabelledRows
from akd._errors import ArgumentError, DTypeError
from akd._gpu_arrays import GpuArray, Header, Shape
from akd._inputs import describe, read_on_gpu
from akd._outputs import read_gpu_out
from akd._tensors import untraced
from akd._types import Input

# Places among every operation's arguments.
_OFFSETS, _DEVICE = 2, 3

_BYTE = np.dtype(np.uint8)


class _Client:
    """A stream client of libakd's. It is never closed, since a graph may hold its kernels."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.handle: object = None


# By the card's name, and whether scratch is the caller's library's.
_clients: dict[tuple[str, bool], _Client] = {}


class GpuCall:
    def __init__(self, device: object) -> None:
        self.device = device
        self.first: Any = None
        self.card = -1
        self.stream: int | None = None
        # Each library reuses freed memory in stream order, so this need not outlast the call.
        self.scratch: list[GpuArray] = []

    def join(self, array: GpuArray) -> Header:
        """Checks that the array is where the others are."""
        self.first = array if self.first is None else self.first
        source, first = array.header.source, self.first.header.source
        card = self.card if source.card < 0 else source.card
        if source.driver != first.driver or self.card not in (-1, card):
            raise ArgumentError(
                f"the arrays are on two devices, {self.card_name()} and {source.driver}:{card}"
            )
        if None not in (self.stream, source.stream) and self.stream != source.stream:
            raise ArgumentError(
                f"a {type(first.array).__name__} and a {type(source.array).__name__} are on "
                "different streams: make one stream current in both libraries"
            )
        self.card, self.stream = card, source.stream if self.stream is None else self.stream
        return array.header

    def lower(self, argument: Any) -> Any:
        """With a header in place of each `GpuArray`."""
        if type(argument) is GpuArray:
            is_too_deep = argument.ndim > MAX_RANK and not argument.flags.c_contiguous
            return self.join(argument.copy() if is_too_deep else argument)
        if type(argument) in (tuple, list):
            return type(argument)(map(self.lower, argument))
        return argument

    def card_name(self) -> str:
        driver: str = self.first.header.source.driver
        return driver if self.card < 0 else f"{driver}:{self.card}"

    # The extension calls the rest.

    def open_output(self, out: Any, shape: Shape, dtype: np.dtype[Any]) -> Header:
        if out is None:
            made: GpuArray = self.first.new(shape, dtype)
            return made.header
        return self.join(read_gpu_out(GpuArray(out) if type(out) is Header else out, shape, dtype))

    def allocate(self, size: int) -> Header:
        self.scratch.append(self.first.new((size,), _BYTE))
        return self.scratch[-1].header

    def __enter__(self) -> tuple[object, int, object]:
        """Takes the client, and gives it with the stream and the caller's `device`."""
        key = self.card_name(), self.first.header.source.library is not None
        self.client = _clients.get(key) or _clients.setdefault(key, _Client())
        with self.client.lock:
            if self.client.handle is None:
                self.client.handle = akd._core.connect_stream(*key, self.stream or 0)
        self.client.lock.acquire()
        return self.client.handle, self.stream or 0, self.device

    def __exit__(self, *exception: object) -> None:
        self.client.lock.release()


def run(name: str, arguments: tuple[Any, ...]) -> Any:
    call = GpuCall(arguments[_DEVICE])
    lowered = [each if at == _OFFSETS else call.lower(each) for at, each in enumerate(arguments)]
    if isinstance(rows := arguments[_OFFSETS], LabelledRows):
        call.lower(rows.labels)
    lowered[_DEVICE] = call
    result = getattr(akd._core, name)(*lowered)
    return tuple(map(GpuArray, result)) if type(result) is tuple else GpuArray(result)


@untraced
def synchronize(array: Input) -> None:
    """Waits for the stream that akd would use for an array on a GPU, and raises any fault.

    A fault that only the GPU can see, such as an overflow, is otherwise raised by the first call
    on that card after the GPU has met it.
    """
    found = read_on_gpu(array, "array", detach=True)
    if found is None:
        raise DTypeError(f"array is {describe(array)}, which is not in a GPU's memory")
    call = GpuCall(None)
    call.join(found)
    with call as (client, stream, _):
        akd._core.synchronize(client, stream)
