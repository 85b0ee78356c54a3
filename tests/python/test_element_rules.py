"""Rules that hold in every operation and on every device: what a bool is, what an in-place scan
leaves alone, and how Python's own numbers combine in an expression."""

import akd
import numpy as np
import pytest
from numpy.testing import assert_array_equal

DEVICES = ["local", "cpu", "sim"]

BOOL_CALLS = {
    "sort": lambda x, **on: akd.sort(x, **on),
    "argsort": lambda x, **on: akd.argsort(x, descending=True, **on),
    "sort_by_key": lambda x, **on: akd.sort_by_key(x, np.arange(x.size), **on)[1],
    "topk": lambda x, **on: akd.topk(x, 3, **on)[1],
    "lexsort": lambda x, **on: akd.lexsort((np.arange(x.size) % 3, x), **on),
    "mean": lambda x, **on: akd.mean(x, **on),
    "prod": lambda x, **on: akd.prod(x[1:3], **on),
    "argmax": lambda x, **on: akd.argmax(x, **on),
    "argmin": lambda x, **on: akd.argmin(x[1:3][::-1], **on),
    "running sum": lambda x, **on: akd.scan(x, "sum", **on),
    "running product": lambda x, **on: akd.scan(x[1:], "prod", **on),
    "running max": lambda x, **on: akd.scan(x, "max", **on).view("u1"),
    "searchsorted": lambda x, **on: akd.searchsorted(x[:3], x, "right", **on),
    "runs": lambda x, **on: akd.runs(x, **on)[1],
    "map": lambda x, **on: akd.map("x + 1", x=x, **on),
}


@pytest.mark.parametrize("device", DEVICES)
def test_a_bool_is_any_byte_but_zero(device):
    x = np.array([0, 4, 255, 0, 1], "u1").view(bool)
    assert akd.sum(x, device=device) == 3
    assert akd.argsort(x, device=device).tolist() == [0, 3, 1, 2, 4]


@pytest.mark.parametrize("name", BOOL_CALLS)
def test_every_true_byte_gives_the_same_result(name):
    bytes_ = np.tile(np.array([0, 4, 255, 0, 1], "u1"), 300)
    call = BOOL_CALLS[name]
    assert_array_equal(call(bytes_.view(bool), device="local"), call(bytes_ != 0, device="local"))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("shared", [False, True])
def test_a_ragged_scan_in_place_keeps_what_lies_outside_its_rows(device, shared):
    x = akd.share(np.arange(1.0, 9)) if shared else np.arange(1.0, 9)
    other = akd.scan(x, "sum", offsets=[2, 4, 6], out=np.ones(8), device=device)
    assert other.tolist() == [0, 0, 3, 7, 5, 11, 0, 0]
    akd.scan(x, "sum", offsets=[2, 4, 6], out=x, device=device)
    assert x.tolist() == [1, 2, 3, 7, 5, 11, 7, 8]


def test_a_ragged_scan_of_a_resident_array_keeps_what_lies_outside_its_rows():
    x = akd.share(np.arange(1.0, 9), device="sim")
    akd.scan(x, "sum", offsets=[2, 4, 6], out=x)
    assert x.numpy().tolist() == [1, 2, 3, 7, 5, 11, 7, 8]


@pytest.mark.parametrize(
    "text",
    [
        "2**-1*x",
        "10**-3*x",
        "(1 + 1)**(0 - 2)*x",
        "2**(-7 // 2)*x + 2**(7 % -4)",
        "(-2)**-3*x",
        "n**-n*x",
        "x*0.5/2**63",
        "(-1)**(2**40 + 1)*x",
    ],
)
@pytest.mark.parametrize("dtype", ["i4", "f8"])
def test_arithmetic_between_python_numbers_is_pythons(text, dtype):
    variables = {"x": np.arange(5, dtype=dtype), **({"n": 3} if "n" in text else {})}
    assert_array_equal(akd.map(text, **variables), eval(text, {}, variables), strict=True)


@pytest.mark.parametrize("text", ["10**20*x", "2**32*2**32*x", "(-2**63 - 1)*x"])
def test_a_python_integer_never_wraps_round(text):
    with pytest.raises(OverflowError, match="more than 64 bits"):
        akd.map(text, x=np.ones(3))
