"""The arrays that jobs are timed on."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from akd_bench import native, real_inputs

Array = NDArray[Any]

# NumPy has no bf16, so its bits are held as integers.
DTYPES: dict[str, np.dtype[Any]] = {
    "bool": np.dtype(bool),
    **{f"{kind}{8 * size}": np.dtype(f"{kind}{size}") for size in (1, 2, 4, 8) for kind in "ui"},
    "bf16": np.dtype(np.uint16),
    **{f"f{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)},
}
FLOATS = ("f16", "bf16", "f32", "f64")

# backends/suite/inputs.c makes these.
GENERATED = (
    *("uniform", "normal", "log-normal", "zipf", "few-distinct", "all-equal", "sorted"),
    *("reversed", "nearly-sorted", "saw", "organ-pipe", "outliers", "timestamps", "some-nan"),
)
SPECIAL = ("any-bits", "near-one", "crowded")
LISTED = (*GENERATED, "mostly-zero", *real_inputs.NAMES)
REAL = (*real_inputs.NAMES, *real_inputs.HELD_OUT)
LEAST_BYTES = {"flights-time": 4, "rating-times": 4, "movie-ids": 4, "flights-distance": 2}
LEAST_BYTES |= {"births": 2, "digit-pixels": 2}
ZERO_SHARE = 0.7
"""Of the input named mostly-zero. The rest is uniform."""


def _decoys(bits: Array) -> Array:
    """The start, and every 64th element, are spread out. The rest are all but equal."""
    hidden: Array = bits >> (6 * bits.itemsize)
    hidden[::64], hidden[:4096] = bits[::64], bits[:4096]
    return hidden


def _clusters(bits: Array) -> Array:
    """Too many tight clusters, far apart, for a sample to see inside them."""
    width = 8 * bits.itemsize
    clustered: Array = bits & (0xFFFF << (width - 16) | 0xFF)
    return clustered


def _scales(bits: Array) -> Array:
    """As many keys in each power of two, so that no digit splits them evenly."""
    shifted: Array = bits >> (bits * 0x9E3779B1 >> 26) % (8 * bits.itemsize)
    return shifted


# These turn random bits into inputs that mislead a sample.
HOSTILE: dict[str, Callable[[Array], Array]] = {
    "decoys": _decoys,
    "clusters": _clusters,
    "scales": _scales,
}
NAMES = (*LISTED, *real_inputs.HELD_OUT, *SPECIAL, *HOSTILE, "zeros")


def suits(name: str, type_name: str) -> bool:
    """Whether the input is at hand, and keeps its nature in that type."""
    if name in REAL and not real_inputs.path_of(name).exists():
        return False
    if name in (*real_inputs.FRACTIONAL, "some-nan"):
        return type_name in FLOATS
    return DTYPES[type_name].itemsize >= (4 if name in HOSTILE else LEAST_BYTES.get(name, 1))


def numbers_of(array: Array, type_name: str) -> Array:
    """The array in a type that NumPy computes with quickly."""
    if type_name == "bf16":
        return (array.astype(np.uint32) << 16).view(np.float32)
    return array.astype(np.float32) if type_name == "f16" else array


def fill(rows: Array, name: str, type_name: str, seed: int) -> None:
    """Gives each row of a matrix the input's pattern. A real input is repeated to fill them all."""
    flat = rows.reshape(-1)
    if name in REAL:
        real = np.load(real_inputs.path_of(name), mmap_mode="r").reshape(-1)[: flat.size]
        if type_name == "bf16":
            real = real.astype(np.float32).view(np.uint32) >> 16
        for start in range(0, flat.size, real.size):
            flat[start : start + real.size] = real[: flat.size - start]
    elif name in HOSTILE:
        fill(rows, "any-bits", type_name, seed)
        bits = flat.view(f"u{flat.itemsize}")
        bits[:] = HOSTILE[name](bits) >> 2  # so that no float is negative or NaN
    elif name == "mostly-zero":
        fill(rows, "uniform", type_name, seed)
        flat[np.random.default_rng(seed).random(flat.size, np.float32) < ZERO_SHARE] = 0
    elif name == "zeros":
        flat[:] = 0
    elif not native.library().bench_fill(
        name.encode(), native.type_code(type_name), rows.ctypes.data, *rows.shape, seed
    ):
        raise ValueError(f"there is no input named {name}")


def ragged_offsets(rows: int, mean_length: int, seed: int) -> Array:
    """Cuts at random places, which gives a few rows that are empty or several times the mean."""
    elements = rows * mean_length
    cuts = np.sort(np.random.default_rng(seed).integers(0, elements, rows - 1))
    return np.concatenate([[0], cuts, [elements]])
