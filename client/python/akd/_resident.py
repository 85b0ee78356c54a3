"""Arrays that a device keeps."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import akd


class Array:
    """An array that is resident on a device, from `share`, `empty` or `get`.

    It can be any job's input or `out`. Such a job runs on that device unless it names another, and
    there it copies nothing. A slice is a view, and is resident too.
    """

    __module__ = "akd"
    __slots__ = ("_host", "device")

    def __init__(self, host: NDArray[Any], device: str) -> None:
        # The host's copy, which is stale from a job's write until the next fetch.
        self._host = host
        self.device = device

    @property
    def shape(self) -> tuple[int, ...]:
        return self._host.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._host.dtype

    @property
    def ndim(self) -> int:
        return self._host.ndim

    @property
    def size(self) -> int:
        return self._host.size

    @property
    def nbytes(self) -> int:
        return self._host.nbytes

    def __len__(self) -> int:
        return len(self._host)

    def __repr__(self) -> str:
        return f"akd.Array(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"

    def __getitem__(self, index: Any) -> "Array":
        parts = index if isinstance(index, tuple) else (index,)
        for part in parts:
            plain = isinstance(part, int | np.integer | slice) and not isinstance(part, bool)
            if not (plain or part is None or part is ...):
                raise akd.DTypeError(
                    f"an akd.Array takes integers and slices, not {part!r}: index its .numpy()"
                )
        # With an ellipsis, NumPy gives even one element as a view.
        return Array(self._host[parts if ... in parts else (*parts, ...)], self.device)

    def reshape(self, *shape: Any) -> "Array":
        """Returns a view of a contiguous array with another shape."""
        if not self._host.flags.c_contiguous:
            raise akd.ArgumentError("only a contiguous akd.Array can be reshaped")
        return Array(self._host.reshape(*shape), self.device)

    def _fetched(self) -> NDArray[Any]:
        akd._core.fetch(self._host)
        return self._host

    def numpy(self) -> NDArray[Any]:
        """Returns the values as they are now, in an ordinary array.

        Raises `DeviceError`, with the code "DATA_LOST", if a job has written to the array since it
        was last read and akd or the device's worker has then crashed.
        """
        host = akd._dtypes.widen_bfloat16(self._fetched())
        return host.copy() if host is self._host and host.flags.writeable else host

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        values = self.numpy()
        array = np.array(values, dtype) if copy else np.asarray(values, dtype)
        if copy is False and array is not self._host:
            raise akd.ArgumentError("copy is False, but this akd.Array is read by copying it")
        return array

    def __reduce__(self) -> tuple[Any, ...]:
        return _share_again, (self.numpy(), self.device)


def _share_again(values: NDArray[Any], device: str) -> Array:
    return akd.share(values, device=device)
