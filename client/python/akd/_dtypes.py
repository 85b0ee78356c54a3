"""What akd makes of NumPy's dtypes, and of bfloat16, which NumPy lacks."""

from typing import Any

import numpy as np

from akd._types import NumPyArray

# Marks 16-bit words that are really bfloat16. The extension knows it by identity.
BFLOAT16_BITS: np.dtype[Any] = np.dtype(np.uint16, metadata={"bfloat16": True})


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    """Whether this is the bfloat16 that the ml_dtypes package adds to NumPy."""
    return dtype.itemsize == 2 and dtype.name == "bfloat16"


def is_same_dtype(one: np.dtype[Any], other: np.dtype[Any]) -> bool:
    """NumPy takes `BFLOAT16_BITS` to equal uint16."""
    return one is other or (
        one == other and one is not BFLOAT16_BITS and other is not BFLOAT16_BITS
    )


def is_element_type(dtype: np.dtype[Any]) -> bool:
    return (dtype.kind in "biufmM" and dtype.itemsize <= 8) or is_bfloat16(dtype)


def is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or dtype is BFLOAT16_BITS or is_bfloat16(dtype)


def in_native_order(array: NumPyArray) -> NumPyArray:
    """Records are left as they are, since their fields are read one by one."""
    if array.dtype.isnative or array.dtype.names:
        return array
    return array.astype(array.dtype.newbyteorder("="))


def widen_bfloat16(array: NumPyArray) -> NumPyArray:
    """Exactly, to float32, if the array is marked as bfloat16."""
    if array.dtype is not BFLOAT16_BITS:
        return array
    if not isinstance(array, np.ndarray):
        return array.astype(np.float32)  # on a GPU
    words = array.astype(np.uint32)
    words <<= 16
    return words.view(np.float32)


def first_rounded(numbers: NumPyArray, floats: NumPyArray) -> int | None:
    """The first integer among `numbers` that `floats`, made from them, does not hold exactly."""
    is_large = abs(floats) >= 2.0 ** (np.finfo(floats.dtype).nmant + 1)
    # Python compares an integer with a float exactly, and NumPy does not.
    for number, rounded in zip(numbers[is_large].tolist(), floats[is_large].tolist(), strict=True):
        if isinstance(number, int | np.integer) and int(number) != rounded:
            return int(number)
    return None
