"""Jobs that the self-test does not reach: very long ones, the vendor's BLAS, and users' own code.

`python -m akd_bench.gpu.extra_tests NAME DEVICE LARGEST` runs one on the daemon at $AKD_SOCKET,
with arrays of at most LARGEST elements. It prints what passed, or raises.
"""

import math
import os
import sys
from collections.abc import Callable, Iterator

import akd
import numpy as np

from akd_bench.inputs import Array
from akd_bench.race import Failure

LONG_SORT = 2**29
"""The sort takes a third level of splitting only at such a length."""
HOST_BYTES_PER_KEY = 32
LONG_SCAN = 2**26 - 3
SCAN_REPEATS = 5
"""A race in the look-back need not show on every run."""
CHUNK = 2**20
LEAST_SIDE, MOST_SIDE = 131, 1021
"""A smaller product is not given to the vendor's BLAS."""

USER_SOURCE = """
    EACH(axpy, VALUE(f32, a), BUFFER(const f32, x), BUFFER(f32, y)) {
        y[index_x()] += a * x[index_x()];
    }

    struct bins { u32 counts[256]; };
    KERNEL(histogram, struct bins, BUFFER(const u8, x), BUFFER(u32, counts)) {
        shared->counts[thread_index()] = 0;
        block_barrier();
        if (in_range())
            shared_add(&shared->counts[x[index_x()]], 1);
        block_barrier();
        global_add(&counts[thread_index()], shared->counts[thread_index()]);
    }

    OPERATOR(latest_nonzero, u32, a, b) { return b ? b : a; }
    COMPARISON(by_low_byte, u32, a, b) { return (a & 255) < (b & 255); }
"""


def require_equal(what: str, given: Array, right: Array) -> None:
    given, right = np.ravel(given), np.ravel(right)
    if not np.array_equal(given, right):
        at = np.argmax(given != right)
        raise Failure(f"{what}[{at}] is {given[at]}, but should be {right[at]}")


def chunks(array: Array, overlap: int = 0) -> Iterator[Array]:
    return (array[start : start + CHUNK + overlap] for start in range(0, len(array), CHUNK))


def long_keys(largest: int) -> Array:
    host_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    length = min(LONG_SORT, largest, host_bytes // HOST_BYTES_PER_KEY)
    return np.random.default_rng(1).integers(0, 2**32, length, np.uint32)


def multiset_hash(keys: Array) -> int:
    total = 0
    for chunk in chunks(keys):
        mixed = chunk.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        total += int((mixed ^ (mixed >> np.uint64(29))).sum())
    return total % 2**64


def long_sort(device: str, largest: int) -> str:
    keys = long_keys(largest)
    result = akd.sort(keys, device=device)
    if any((chunk[1:] < chunk[:-1]).any() for chunk in chunks(result, overlap=1)):
        raise Failure("the sorted keys are out of order")
    if multiset_hash(result) != multiset_hash(keys):
        raise Failure("the sorted keys are not those of the input")
    return f"{len(keys):,} keys are right"


def long_argsort(device: str, largest: int) -> str:
    """Pairs of key and index that rise strictly make the one stable permutation."""
    keys = long_keys(largest)
    for indices in chunks(akd.argsort(keys, index_dtype=np.int32, device=device), overlap=1):
        pairs = keys[indices].astype(np.uint64) << np.uint64(32) | indices.astype(np.uint64)
        if indices.min() < 0 or (pairs[1:] <= pairs[:-1]).any():
            raise Failure("the indices are not the stable order")
    return f"{len(keys):,} indices are right"


def long_scan(device: str, largest: int) -> str:
    """Whole numbers, whose sums are exact in any order."""
    steps = np.random.default_rng(2).integers(-1000, 1002, min(LONG_SCAN, largest), np.int32)
    sums = np.cumsum(steps, dtype=np.int64)
    floats, float_sums = steps.astype(np.float32), sums.astype(np.float32)
    highest = np.maximum.accumulate(sums)
    for _ in range(SCAN_REPEATS):
        require_equal("the running sum", akd.scan(steps, "sum", device=device), sums)
        require_equal("the running max", akd.scan(sums, "max", device=device), highest)
        require_equal("the running f32 sum", akd.scan(floats, "sum", device=device), float_sums)
    return f"{len(steps):,} elements are right, {SCAN_REPEATS} times over"


def large_matmul(device: str, largest: int) -> str:
    """Whole numbers again. Those in f32 and f64 have more bits than TF32 keeps."""
    random = np.random.default_rng(3)
    side = max(LEAST_SIDE, min(MOST_SIDE, math.isqrt(largest)))
    with akd.profile() as jobs:
        for dtype, limit in (np.float16, 2**11), (np.float32, 2**13), (np.float64, 2**13):
            a = random.integers(-limit, limit, (side, side + 1)).astype(dtype)
            b = random.integers(-1, 2, (side + 1, side + 2)).astype(dtype)
            c = random.integers(-9, 9, (side, side + 2)).astype(np.promote_types(dtype, "f4"))
            right = a.astype(np.float64) @ b.astype(np.float64) - 2 * c
            for factors in (a, b), (np.asfortranarray(a), np.asfortranarray(b)):
                given = akd.matmul(*factors, c=c, beta=-2, dtype=c.dtype, device=device)
                require_equal(f"the product of {a.dtype}", given, right)
    by_blas = sum("vendor_gemm" in job.kernels for job in jobs)
    return f"{len(jobs)} products of side {side} are right; the vendor's BLAS ran {by_blas}"


def large_nearest(device: str, largest: int) -> str:
    """Its error bound trusts the precision of the product, which may be the vendor's."""
    random, width = np.random.default_rng(4), 96
    base = random.standard_normal((max(10, min(2**24, largest) // width), width), np.float32)
    queries = random.standard_normal((33, width), np.float32)
    for metric in "ip", "cosine", "l2":
        given, right = (
            akd.nearest(base, queries, 10, metric, device=on) for on in (device, "local")
        )
        require_equal(f"the {metric} scores", given[0], right[0])
        require_equal(f"the {metric} indices", given[1], right[1])
    return f"searches of {len(base):,} vectors match the CPU's"


def users_code(device: str, largest: int) -> str:
    code, length = akd.Code(USER_SOURCE), min(2**22 + 1, largest)
    words = np.random.default_rng(5).integers(0, 2**32, length, np.uint32)
    low = words.astype(np.uint8)

    y = np.ones(length, np.float32)
    code.launch("axpy", length, 3, low.astype(np.float32), y, device=device)
    require_equal("axpy", y, 3.0 * low + 1)

    counts = np.zeros(256, np.uint32)
    code.launch("histogram", length, low, counts, device=device)
    require_equal("the histogram", counts, np.bincount(low, minlength=256))

    sparse = np.where(low == 0, words, np.uint32(0))
    filled = sparse[np.maximum.accumulate(np.where(sparse, np.arange(length), 0))]
    require_equal("the scan", code.scan("latest_nonzero", sparse, device=device), filled)
    require_equal("the reduction", code.reduce("latest_nonzero", sparse, device=device), filled[-1])

    in_order = words[np.argsort(low, kind="stable")]
    require_equal("the sort", code.sort("by_low_byte", words, device=device), in_order)
    return f"two kernels, a scan, a reduction and a sort of {length:,} elements are right"


TESTS: dict[str, Callable[[str, int], str]] = {
    "scan": long_scan,
    "matmul": large_matmul,
    "nearest": large_nearest,
    "user": users_code,
    "sort": long_sort,
    "argsort": long_argsort,
}
"""By the name that --operation gives them."""


def main(name: str, device: str, largest: str) -> None:
    try:
        print(TESTS[name](device, int(largest)))
    except akd.DeviceError as error:
        if "f64, which this device lacks" not in str(error):
            raise
        print(f"refused: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
